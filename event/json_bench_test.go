package event

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// variedLines are so many and so unlike that the processor cannot learn their branches.
func variedLines() (lines [][]byte) {
	random := rand.New(rand.NewPCG(1, 2))
	words := strings.Fields(`a order payment cart session user token cache upstream retry timeout queue shard index replica lease volume failed 订单 café`)
	text := func(least, most int) string {
		parts := make([]string, least+random.IntN(most-least+1))
		for i := range parts {
			parts[i] = words[random.IntN(len(words))]
		}
		return strings.Join(parts, " ")
	}
	for i := range 4096 {
		lines = append(lines, fmt.Appendf(nil, `{"time":"2025-03-04T05:06:07.%03dZ","level":%q,"logger":%q,"trace":"%016x","message":"%s \"%s\"",`+
			`"status":%d,"bytes":%d,"tries":%d,"seconds":0.%d1,"cached":%t,"peer":{"ip":"198.51.100.%d","agent":%q}}`,
			i%1000, words[random.IntN(4)], words[random.IntN(18)], random.Uint64(), text(4, 17), words[random.IntN(18)],
			200+random.IntN(300), random.IntN(90000), random.IntN(50), random.IntN(100), random.IntN(2) == 0, random.IntN(255), strings.Repeat("curl/8.5.0 ", 1+random.IntN(3)*4)))
	}
	return lines
}

func BenchmarkJSON(b *testing.B) {
	lines, batch, out := variedLines(), NewBatch(), make([]byte, 0, 1024)
	for name, use := range map[string]func(Record){
		"read":           func(Record) {},
		"read and write": func(r Record) { r.AppendJSON(out, batch.Arena) },
	} {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				if i%128 == 0 {
					batch.Reset()
				}
				r, _, _ := ParseJSONRecord(batch.Arena, lines[i%len(lines)])
				use(r)
			}
		})
	}
}
