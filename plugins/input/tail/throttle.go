package tail

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/follow"
)

// throttleStep is how much is read between two checks of a limit.
const throttleStep = 8192

// Group is the <group> section.
type Group struct {
	Pattern    *regex.Regexp `param:"pattern" default:"/^\\/var\\/log\\/containers\\/(?<podname>[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\/[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)_(?<namespace>[^_]+)_(?<container>.+)-(?<docker_id>[a-z0-9]{64})\\.log$/" doc:"Takes the parts that rules match on from a file's path, as named groups."`
	RatePeriod time.Duration `param:"rate_period" default:"5" doc:"The time that a rule's limit applies to."`
	Rules      []Rule        `section:"rule,required" doc:"One group of files; a file belongs to the rule with the most conditions that it meets."`

	groups []*fileGroup // the most specific first
	rest   *fileGroup
}

// Rule is a <rule> section.
type Rule struct {
	Match plugin.Hash `param:"match" doc:"A regexp for each named group of pattern that matters; without any, the rule takes the files that no other does."`
	Limit int         `param:"limit" default:"-1" doc:"How many lines the group's files may yield in rate_period, in equal shares; -1 is no limit."`
}

// A fileGroup is the files under one rule.
type fileGroup struct {
	match *regex.Regexp // against all the parts of a path, joined by underscores
	limit int
	files int
}

// Prepare compiles the rules.
func (g *Group) Prepare(plugin.Env) error {
	slices.SortStableFunc(g.Rules, func(a, b Rule) int { return len(b.Match) - len(a.Match) })
	for _, rule := range g.Rules {
		if rule.Limit < -1 {
			return plugin.Invalid("limit", "it must be -1 or more")
		}
		match, err := g.compile(rule.Match)
		if err != nil {
			return plugin.Invalid("match", "%w", err)
		}
		if group := (&fileGroup{match: match, limit: rule.Limit}); match != nil {
			g.groups = append(g.groups, group)
		} else {
			g.rest = cmp.Or(g.rest, group)
		}
	}
	g.rest = cmp.Or(g.rest, &fileGroup{limit: -1})
	return nil
}

// compile joins a rule's conditions into one regexp. It returns nil if none of them applies.
func (g *Group) compile(conditions plugin.Hash) (*regex.Regexp, error) {
	var parts []string
	applies := false
	for _, name := range g.Pattern.Names()[1:] {
		part := ".*"
		if i := slices.IndexFunc(conditions, func(p plugin.Pair) bool { return p.Name == name }); i >= 0 {
			var condition regex.Regexp
			if err := condition.UnmarshalText([]byte(conditions[i].Value)); err != nil {
				return nil, err
			}
			part, applies = embed(&condition), true
		}
		parts = append(parts, part)
	}
	if !applies {
		return nil, nil
	}
	return regex.Compile(strings.Join(parts, "_"), 0)
}

// embed returns re as a piece of a larger regexp.
func embed(re *regex.Regexp) string {
	opening := "(?"
	if re.Flags()&regex.IgnoreCase != 0 {
		opening += "i"
	}
	if re.Flags()&regex.Multiline != 0 {
		opening += "m"
	}
	return opening + ":" + re.String() + ")"
}

// groupOf returns the group of path, and whether path fits the pattern at all.
func (g *Group) groupOf(path string) (*fileGroup, bool) {
	caps := make([]int, 2*(g.Pattern.NumGroups()+1))
	if found, _ := g.Pattern.Find([]byte(path), 0, caps); !found {
		return g.rest, false
	}
	parts := make([]string, g.Pattern.NumGroups())
	for i := range parts {
		if from, to := caps[2*i+2], caps[2*i+3]; from >= 0 {
			parts[i] = path[from:to]
		}
	}
	for _, group := range g.groups {
		if found, _ := group.match.Match([]byte(strings.Join(parts, "_"))); found {
			return group, true
		}
	}
	return g.rest, true
}

// A throttle applies read_bytes_limit_per_second and <group> to one path.
type throttle struct {
	newline      follow.Newline
	maxBytes     int // or not above 0
	group        *fileGroup
	bytes, lines window
}

// A window counts what was used in a period.
type window struct {
	period time.Duration
	end    time.Time
	used   int
}

// left returns how much of limit may still be used.
func (w *window) left(now time.Time, limit int) int {
	if !now.Before(w.end) {
		w.end, w.used = now.Add(w.period), 0
	}
	return limit - w.used
}

func (in *input) newThrottle(path string) follow.Throttle {
	t := &throttle{
		newline:  in.FromEncoding.encode("\n"),
		maxBytes: int(in.BytesPerSecond),
		group:    &fileGroup{limit: -1},
		bytes:    window{period: time.Second},
	}
	if in.Group != nil {
		var fits bool
		if t.group, fits = in.Group.groupOf(path); !fits {
			in.env.Log().Warn("a path does not fit the pattern of <group>, so it joins the default group", "path", path)
		}
		t.lines.period = in.Group.RatePeriod
	}
	t.group.files++
	return t
}

func (t *throttle) Allow(now time.Time) (int, time.Duration) {
	allowed := math.MaxInt
	if t.maxBytes > 0 {
		allowed = t.bytes.left(now, t.maxBytes)
		if allowed <= 0 {
			return 0, t.bytes.end.Sub(now)
		}
		allowed = max(allowed, throttleStep)
	}
	switch limit := t.group.limit; {
	case limit == 0:
		return 0, time.Hour
	case limit > 0:
		left := t.lines.left(now, max(1, limit/t.group.files))
		if left <= 0 {
			return 0, t.lines.end.Sub(now)
		}
		allowed = min(allowed, max(left, throttleStep))
	}
	return allowed, 0
}

func (t *throttle) Spend(lines []byte) {
	t.bytes.used += len(lines)
	for t.group.limit > 0 && len(lines) > 0 {
		lines = lines[t.newline.End(lines):]
		t.lines.used++
	}
}

func (t *throttle) Release() { t.group.files-- }
