package preview

// These numbers were tuned on labelled logs, then rounded: see docs/previews.md.
// None is delicate: for most, a factor of two either way costs under a point.

// The evidence that each cue gives.
const (
	verdictWeight    = 1.0
	mentionWeight    = 0.08
	faultWeight      = 0.3
	exitedWeight     = 0.4
	complaintWeight  = 0.08
	comparisonWeight = 0.2
	redWeight        = 0.3
	locationWeight   = 0.4
	numberedWeight   = 0.4
	tracedWeight     = 0.7
	detailWeight     = 0.05

	warningShare  = 0.3 // what is left of it on a line that calls itself a warning
	survivedShare = 0.3 // and on one that a passing test follows
)

// The nth line with the same cues gives 1/n^kindPower of their evidence. The
// count halves over kindFade bytes without one.
const (
	kindPower = 0.7
	kindFade  = 100000.0
)

// How evidence spreads to the lines around it: strongly nearby, and faintly further off.
const (
	nearReach   = 600.0 // bytes
	afterShare  = 0.5
	beforeShare = 0.5
	pileUp      = 0.3 // of two pieces of nearby evidence, the share of the weaker that adds up
	farReach    = 3000.0
	farShare    = 0.03

	lineDistance    = 30.0 // bytes, on top of a line's own
	indentedStretch = 0.1
	passingStretch  = 5.0
)

// What a row is worth, apart from evidence.
const (
	baseWorth    = 0.01
	faintWorth   = 0.05 // context fainter than this earns no excerpt unless the command failed
	blankShare   = 0.3
	passingShare = 0.2
	copyShare    = 0.25   // for a line that has appeared before
	endReach     = 6000.0 // bytes from the end, over which worth falls by √2
)

// How a failure's preview spends its room.
const (
	headShare     = 0.03
	tailShare     = 0.04
	longLineShare = 0.04 // a longer line is shortened, unless it is within longLine bytes
	longLine      = 340
	gapDislike    = 1.5 // a gap costs the reader more than its marker's bytes
)
