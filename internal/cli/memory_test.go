package cli

import (
	"slices"
	"testing"
)

func TestOnlyPagesThatTheFileStillHoldsAreReleased(t *testing.T) {
	const smaps = `00400000-00f66000 r-xp 00000000 fe:00 12    /usr/bin/runnel
Rss:               10708 kB
Anonymous:             0 kB
Swap:                  0 kB
00f66000-01000000 r--p 00b66000 fe:00 12    /usr/bin/runnel
Anonymous:            40 kB
Swap:                  0 kB
01000000-01c45000 r--p 00c00000 fe:00 12    /usr/bin/runnel
Anonymous:             0 kB
Swap:                  0 kB
01c45000-01d87000 rw-p 01845000 fe:00 12    /usr/bin/runnel
Anonymous:             0 kB
Swap:                  0 kB
01d87000-01d90000 r--p 01987000 fe:00 12    /usr/bin/runnel
Anonymous:             0 kB
Swap:                  8 kB
7f0000000000-7f0000002000 r-xp 00000000 00:00 0    [vdso]
Anonymous:             0 kB
Swap:                  0 kB
`
	want := []mapping{{0x400000, 0xf66000}, {0x1000000, 0x1c45000}}
	if got := unchangedPages(smaps, "/usr/bin/runnel"); !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}
