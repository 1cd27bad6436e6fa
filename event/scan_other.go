//go:build !amd64 || purego

package event

func asciiPrefix(s []byte) int { return portableASCIIPrefix(s) }

func putPlainFields([]byte, Record) (size, fields int) { return 0, 0 }

func markStops(_, _ []byte) int { return 0 }
