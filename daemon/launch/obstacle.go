package launch

// ObstacleError is a reason why there is no daemon to talk to, with a remedy that `spillway doctor` shows on its own line.
type ObstacleError struct{ Problem, Fix string }

func (e *ObstacleError) Error() string { return e.Problem + ": " + e.Fix }
