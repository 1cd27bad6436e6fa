package placeholder

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/runnel-log/runnel/lib/timefmt"
	"github.com/runnel-log/runnel/plugin"
)

// Check makes Fluentd's demands on a name that must tell chunks apart: every
// placeholder has its chunk key, and every chunk key its placeholder.
func (t *Template) Check() error {
	if err := t.CheckTime(); err != nil {
		return err
	}
	return t.CheckKeys()
}

// CheckFilled only demands that every placeholder has its chunk key.
func (t *Template) CheckFilled() error {
	if unit, _ := t.timeUnit(); unit > 0 && !t.buffer.ByTime {
		return errNoTimeKey
	}
	return t.checkKeysExist()
}

var errNoTimeKey = errors.New("it has time placeholders, so time must be a chunk key, as in <buffer time>")

// CheckTime is the part of Check that concerns the time.
func (t *Template) CheckTime() error {
	switch unit, finer := t.timeUnit(); {
	case unit > 0 && !t.buffer.ByTime:
		return errNoTimeKey
	case unit == 0 && t.buffer.ByTime:
		return errors.New("time is a chunk key, so it needs time placeholders such as %Y%m%d")
	case t.buffer.ByTime && t.buffer.Timekey < unit:
		return fmt.Errorf("its time placeholders cannot tell slices of %v apart: add %s", t.buffer.Timekey, finer)
	}
	return nil
}

// CheckKeys is the part of Check that concerns the tag and the record's fields.
func (t *Template) CheckKeys() error {
	if t.buffer.ByTag && !t.namesTag {
		return errors.New("tag is a chunk key, so it needs ${tag} or a part such as ${tag[0]}")
	}
	if err := t.checkKeysExist(); err != nil {
		return err
	}
	for _, name := range t.chunkFields() {
		if !slices.Contains(t.namesFields, name) {
			return fmt.Errorf("%s is a chunk key, so it needs ${%[1]s}", name)
		}
	}
	return nil
}

func (t *Template) checkKeysExist() error {
	const missing = "it uses ${%s}, so %[1]s must be a chunk key, as in <buffer %[1]s>"
	if t.namesTag && !t.buffer.ByTag {
		return fmt.Errorf(missing, "tag")
	}
	for _, name := range t.namesFields {
		if !slices.Contains(t.chunkFields(), name) {
			return fmt.Errorf(missing, name)
		}
	}
	return nil
}

// timeUnit returns the shortest of a second, minute, hour and day that changes
// the text, or 0 if none does, and the directive for the next shorter one.
func (t *Template) timeUnit() (unit time.Duration, finer string) {
	layout, midnight := timefmt.NewLayout(t.text), time.Date(2016, 1, 1, 0, 0, 0, 0, time.UTC)
	for i, unit := range []time.Duration{time.Second, time.Minute, time.Hour, 24 * time.Hour} {
		if !slices.Equal(layout.Append(nil, midnight), layout.Append(nil, midnight.Add(unit))) {
			return unit, []string{"", "%S", "%M", "%H"}[i]
		}
	}
	return 0, ""
}

// Example returns the text for a made-up chunk of the given time.
func (t *Template) Example(now time.Time) (string, error) {
	key := plugin.ChunkKey{HasTag: true, Tag: "a.b.c.d.e.f.g.h.i.j.k.l", HasTime: true, Time: now.Unix()}
	for _, name := range t.namesFields {
		key.Fields = append(key.Fields, plugin.Pair{Name: name, Value: "value"})
	}
	return t.Expand(&key, "0")
}
