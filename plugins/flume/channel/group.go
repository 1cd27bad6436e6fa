package channel

import (
	"cmp"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
)

// A Group is a sink group with the keys of its processor, or a lone sink.
type Group struct {
	Sinks      []Sink        `section:"sink,required" doc:"A sink, with its own keys."`
	Type       string        `param:"processor.type" default:"default" enum:"default,failover,load_balance" doc:"How a sink is chosen for each chunk."`
	Priorities []plugin.Pair `param:"processor.priority.*" doc:"With failover, the sink with the highest number is tried first. Those without count down from -1."`
	MaxPenalty flume.Millis  `param:"processor.maxpenalty" default:"30000" doc:"With failover, the most milliseconds for which a sink that failed is passed over."`
	Selector   string        `param:"processor.selector" default:"round_robin" enum:"round_robin,random" doc:"With load_balance, the order of the sinks."`
	Backoff    flume.Bool    `param:"processor.backoff" doc:"With load_balance, pass over a sink that failed for a while."`
	MaxTimeOut flume.Millis  `param:"processor.selector.maxTimeOut" default:"30000" doc:"The most milliseconds for which backoff passes over a sink."`
}

// Sink is one sink of a group.
type Sink struct {
	plugin.StoreSection
	Name string `param:"@arg" doc:"The sink's name."`
}

// Prepare puts the sinks of a failover group in their order.
func (g *Group) Prepare(env plugin.Env) error {
	if g.Type != "failover" {
		if len(g.Priorities) > 0 {
			env.Warn("processor.priority."+g.Priorities[0].Name, "has no effect unless processor.type is failover")
		}
		return nil
	}
	priorities := map[string]int{}
	for _, p := range g.Priorities {
		switch n, err := strconv.Atoi(p.Value); {
		case !slices.ContainsFunc(g.Sinks, func(s Sink) bool { return s.Name == p.Name }):
			env.Warn("processor.priority."+p.Name, "the group has no such sink")
		case err != nil:
			env.Warn("processor.priority."+p.Name, "%q is not a whole number, so the sink has no priority, as in Flume", p.Value)
		default:
			priorities[p.Name] = n
		}
	}
	unset := 0
	for _, s := range g.Sinks {
		if _, ok := priorities[s.Name]; !ok {
			unset--
			priorities[s.Name] = unset
		}
	}
	slices.SortStableFunc(g.Sinks, func(a, b Sink) int { return cmp.Compare(priorities[b.Name], priorities[a.Name]) })
	return nil
}

// A group chooses among its sinks. It writes one chunk at a time.
type group struct {
	log         *slog.Logger
	sinks       []*sink
	arrange     func([]*sink) // into the order for the next chunk
	longestRest time.Duration

	// Guarded by the competition.
	busy      bool
	restUntil time.Time
}

type sink struct {
	Sink
	failures  int // in a row
	restUntil time.Time

	writes, failedWrites atomic.Int64
}

func newGroup(log *slog.Logger, c Group) *group {
	g := &group{log: log, arrange: func([]*sink) {}}
	for _, s := range c.Sinks {
		g.sinks = append(g.sinks, &sink{Sink: s})
	}
	if c.Type != "load_balance" {
		g.longestRest = c.MaxPenalty.Duration()
		return g
	}
	g.arrange = shuffle
	if c.Selector == "round_robin" {
		rotate(g.sinks, len(g.sinks)-1) // so that the first turn is the first sink's
		g.arrange = func(sinks []*sink) { rotate(sinks, 1) }
	}
	if c.Backoff {
		g.longestRest = c.MaxTimeOut.Duration()
	}
	return g
}

func shuffle(sinks []*sink) {
	rand.Shuffle(len(sinks), func(i, j int) { sinks[i], sinks[j] = sinks[j], sinks[i] })
}

// rotate moves the first n items to the end.
func rotate[T any](items []T, n int) {
	slices.Reverse(items[:n])
	slices.Reverse(items[n:])
	slices.Reverse(items)
}

// write tries the sinks until one takes the chunk. Those that rest come last, since waiting for them would help nobody.
func (g *group) write(to func(plugin.Store) error, stopped func() bool) (err error) {
	g.arrange(g.sinks)
	var awake, resting []*sink
	for _, s := range g.sinks {
		if time.Now().Before(s.restUntil) {
			resting = append(resting, s)
		} else {
			awake = append(awake, s)
		}
	}
	for _, s := range append(awake, resting...) {
		if err = to(s.Store); err == nil {
			s.failures, s.restUntil = 0, time.Time{}
			s.writes.Add(1)
		} else {
			s.failedWrites.Add(1)
		}
		if settled(err) || stopped() {
			break
		}
		s.failures++
		s.restUntil = time.Now().Add(min(time.Second<<min(s.failures, 30), g.longestRest))
		if len(g.sinks) > 1 {
			g.log.Warn("a sink of a group failed", "sink", s.Name, "error", err)
		}
	}
	return err
}

// settled reports whether a write's result leaves nothing for another sink to try.
func settled(err error) bool { return err == nil || plugin.IsPermanent(err) }

func (g *group) String() string {
	var names []string
	for _, s := range g.sinks {
		names = append(names, s.Name)
	}
	return strings.Join(names, " ")
}
