package retrieve

import "spillway/spill/logdir"

// joinChecksums returns the checksum of two texts end to end, given that of each and the second's size.
// A CRC is the remainder of a polynomial, so the first is multiplied by x for each bit that follows it.
func joinChecksums(first, second uint32, secondSize int64) uint32 {
	const xToThe8th = 1 << (31 - 8) // the highest bit is the lowest power
	for power := uint32(xToThe8th); secondSize > 0; secondSize, power = secondSize/2, multiply(power, power) {
		if secondSize%2 == 1 {
			first = multiply(first, power)
		}
	}
	return first ^ second
}

// multiply takes two polynomials, modulo that of the checksum.
func multiply(a, b uint32) (product uint32) {
	for ; a != 0; a, b = a<<1, b>>1^b&1*logdir.ChecksumPolynomial {
		product ^= a >> 31 * b
	}
	return product
}
