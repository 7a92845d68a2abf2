package runs

import "sync"

// runLocks has a mutex for each run, so that work on one never waits for work on another.
type runLocks struct {
	held sync.Map // by jobKey, a channel that closes at the unlock
}

func (l *runLocks) lock(project, id string) (unlock func()) {
	key, unlocked := jobKey{project, id}, make(chan struct{})
	for {
		other, taken := l.held.LoadOrStore(key, unlocked)
		if !taken {
			return func() {
				l.held.Delete(key)
				close(unlocked)
			}
		}
		<-other.(chan struct{})
	}
}
