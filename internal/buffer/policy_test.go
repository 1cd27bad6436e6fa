package buffer

import (
	"slices"
	"testing"
	"time"

	"github.com/runnel-log/runnel/plugin"
)

func TestRetrySchedules(t *testing.T) {
	for name, c := range map[string]struct {
		section plugin.Buffering
		want    []int // the seconds of the first attempts, which end when it gives up
	}{
		"default":   {plugin.Buffering{}, []int{0, 1, 3, 7, 15, 31, 61, 91}},
		"periodic":  {plugin.Buffering{RetryType: "periodic"}, []int{0, 1, 2, 3, 4, 5, 6, 7}},
		"interval":  {plugin.Buffering{RetryMaxInterval: new(4 * time.Second)}, []int{0, 1, 3, 7, 11, 15, 19, 23}},
		"max times": {plugin.Buffering{RetryMaxTimes: new(6)}, []int{0, 1, 3, 7, 15, 31, 63}},
		"timeout":   {plugin.Buffering{RetryTimeout: new(10 * time.Second)}, []int{0, 1, 3, 7, 10}},
		"for ever":  {plugin.Buffering{RetryMaxTimes: new(1), RetryForever: true}, []int{0, 1, 3, 7, 15, 31, 61, 91}},
	} {
		c.section.RetryWait, c.section.RetryBackoffBase = time.Second, 2
		p, start := &Policy{Buffering: &c.section}, time.Unix(1000, 0)
		var got []int
		for r := (retry{next: start}); len(got) < 8; {
			now := r.next
			got, r = append(got, int(now.Sub(start).Seconds())), p.failed(r, now, 0)
			if p.exhausted(r, now) {
				break
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
