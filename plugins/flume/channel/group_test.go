package channel

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
)

// namedStore is a sink of which only the name matters.
type namedStore struct {
	plugin.Store
	name string
}

// groupOf returns a group with one sink for each letter.
func groupOf(kind, letters string) Group {
	g := Group{Type: kind, Selector: "round_robin", MaxPenalty: flume.Millis(10 * time.Second), MaxTimeOut: flume.Millis(10 * time.Second)}
	for name := range strings.SplitSeq(letters, "") {
		g.Sinks = append(g.Sinks, Sink{plugin.StoreSection{Store: namedStore{name: name}}, name})
	}
	return g
}

// A step hands out one chunk after a pause, while some sinks are down, and expects sinks to be tried in an order.
type step struct {
	pause      time.Duration
	down, want string
}

var errDown = errors.New("the sink is down")

func TestWhichSinksAreTried(t *testing.T) {
	backingOff := groupOf("load_balance", "abc")
	backingOff.Backoff = true
	const s = time.Second
	for name, c := range map[string]struct {
		groups []Group
		steps  []step
	}{
		"failover returns to the preferred sink after its penalty": {
			[]Group{groupOf("failover", "abc")},
			[]step{{0, "", "a"}, {0, "a", "ab"}, {s, "", "b"}, {s, "", "a"}, {0, "", "a"}},
		},
		"the penalty doubles up to its limit": {
			[]Group{groupOf("failover", "ab")},
			[]step{{0, "a", "ab"}, {2 * s, "a", "ab"}, {3 * s, "a", "b"}, {s, "a", "ab"}, {8 * s, "a", "ab"}, {9 * s, "a", "b"}, {s, "a", "ab"}},
		},
		"a resting sink is tried when no other works": {
			[]Group{groupOf("failover", "abc")},
			[]step{{0, "a", "ab"}, {0, "bc", "bca"}, {0, "abc", "abc"}},
		},
		"load_balance takes turns, and tries the next at once": {
			[]Group{groupOf("load_balance", "abc")},
			[]step{{0, "", "a"}, {0, "", "b"}, {0, "c", "ca"}, {0, "", "a"}, {0, "", "b"}, {0, "", "c"}},
		},
		"backoff passes over a sink for a while": {
			[]Group{backingOff},
			[]step{{0, "a", "ab"}, {0, "", "b"}, {0, "", "c"}, {0, "", "b"}, {2 * s, "", "b"}, {0, "", "c"}, {0, "", "a"}},
		},
		"competing sinks take turns, and one that failed rests": {
			[]Group{groupOf("default", "a"), groupOf("default", "b")},
			[]step{{0, "", "a"}, {0, "", "b"}, {0, "a", "ab"}, {4 * s, "", "b"}, {s, "", "a"}, {0, "ab", "ba"}, {0, "", "b"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				competition := newCompetition(slog.New(slog.DiscardHandler), c.groups)
				for i, step := range c.steps {
					time.Sleep(step.pause)
					tried, err := dispatch(competition, step.down, errDown)
					if allDown := strings.Trim(tried, step.down) == ""; tried != step.want || (err != nil) != allDown {
						t.Fatalf("step %d: tried %s, want %s; error %v", i, tried, step.want, err)
					}
				}
			})
		})
	}
}

func dispatch(c *competition, down string, failure error) (tried string, err error) {
	err = c.Dispatch(context.Background(), func(s plugin.Store) error {
		name := s.(namedStore).name
		tried += name
		if strings.Contains(down, name) {
			return failure
		}
		return nil
	})
	return tried, err
}

func TestRandomOrderReachesEverySink(t *testing.T) {
	g := groupOf("load_balance", "abc")
	g.Selector = "random"
	c, all := newCompetition(slog.New(slog.DiscardHandler), []Group{g}), ""
	for range 1000 {
		tried, _ := dispatch(c, "", nil)
		all += tried
	}
	if len(all) != 1000 || !strings.Contains(all, "aa") || !strings.Contains(all, "bb") || !strings.Contains(all, "cc") {
		t.Errorf("got %s", all)
	}
}

func TestAChunkThatIsRefusedForGoodGoesToNoOtherSink(t *testing.T) {
	c := newCompetition(slog.New(slog.DiscardHandler), []Group{groupOf("failover", "ab"), groupOf("default", "c")})
	if tried, err := dispatch(c, "a", plugin.Permanent(errDown)); tried != "a" || !plugin.IsPermanent(err) {
		t.Errorf("tried %s; error %v", tried, err)
	}
	if got, want := c.SinkWrites(), []flume.SinkWrites{{Sink: "a", Failed: 1}, {Sink: "b"}, {Sink: "c"}}; !slices.Equal(got, want) {
		t.Errorf("got the counts %v", got)
	}
}
