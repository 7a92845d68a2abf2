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

// noiseEvidence is what is left of the evidence on a row of noise.
const noiseEvidence = 0.6

// When output counts as the report of a build or a test run, by the share of its bytes that are noise or failures.
const (
	reportShare        = 0.6
	talliedReportShare = 0.3 // if it ends with a count of tests or errors
	doubtfulKnownShare = 0.7 // below this, failures that are not understood get no room of their own
)

// How failures that are understood share the room.
const (
	mostCopies        = 3 // of one message, before every other failure has had its turn
	manyFailures      = 25
	manyFailuresShare = 0.3 // of the room, for the cores of more than that

	// Beyond their cores they may take so many bytes.
	contextBytes      = 800
	contextPerFailure = 700
	// They may also take a share of the text that is neither noise nor a failure, beyond so many bytes of it.
	unknownShare = 0.5
	unknownBytes = 12000
)

// What a report that ended well takes, in bytes.
const (
	summaryHead    = 250
	summaryTail    = 800
	summarySamples = 400 // for its warnings, and again for its logged errors
)
