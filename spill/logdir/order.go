package logdir

import (
	"encoding/binary"
	"math"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// orderFile holds the Order of the folder's newest run, and the count of its runs, as two 64-bit numbers.
const orderFile = ".order"

// A turn to tidy comes once in so many runs, and with the first run of each hour.
const runsPerTidy = 100

// NextOrder returns the Order for a run that starts now: the time in
// nanoseconds or, if the clock has stepped back, one more than the last run's. With tidy, it
// is this run's turn to apply the limits, which would cost too much at every command.
//
// No lock is taken, since a suspended process would hold up every command with it.
// Runs that start at the same moment may therefore come in either order.
func (f Folder) NextOrder(now time.Time) (order int64, tidy bool) {
	file, err := f.create(orderFile, unix.O_RDWR)
	if err != nil {
		return now.UnixNano(), false
	}
	defer file.Close()
	last, count := readOrder(file)
	order = max(now.UnixNano(), last+1)
	_, _ = file.WriteAt(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(order)), count+1), 0)
	return order, count%runsPerTidy == 0 || order/int64(time.Hour) != last/int64(time.Hour)
}

// readOrder takes a file that is new, or holds nonsense, for that of an empty folder.
func readOrder(file *os.File) (last int64, count uint64) {
	var numbers [16]byte
	_, _ = file.ReadAt(numbers[:], 0)
	if last = int64(binary.BigEndian.Uint64(numbers[:])); last < 0 || last > math.MaxInt64-1<<50 {
		return 0, 0
	}
	return last, binary.BigEndian.Uint64(numbers[8:])
}

// RaiseOrder makes later runs sort after one that the index holds. A restored folder has no order file.
// It takes an order as a run at that time would, and leaves it unused.
func (f Folder) RaiseOrder(newest int64) { _, _ = f.NextOrder(time.Unix(0, newest)) }
