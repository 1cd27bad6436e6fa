//go:build !purego

package event

// These functions test sixteen bytes at a time, with instructions that every amd64 processor has.
// They may read past the end of a string, but never into another page.

// asciiPrefix is safePrefix, but stops at any byte beyond ASCII.
//
//go:noescape
func asciiPrefix(s []byte) int

// markStops fills a [stopMap] for text, and returns how many bytes it mapped: its length, rounded up or down to a multiple of sixteen.
//
//go:noescape
func markStops(marks, text []byte) int

// putPlainFields writes `"key":value,` into room for each leading field of r that needs no escaping and holds
// a string or JSON. It returns how many bytes and fields that was, and may stop sooner than it must.
//
//go:noescape
func putPlainFields(room []byte, r Record) (size, fields int)
