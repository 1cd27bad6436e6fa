package joining

import (
	"strconv"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

type socketFlow struct{ plugin.Flow }

func (socketFlow) Source() plugin.Source { return plugin.Unrepeatable }

func TestWhatExceedsTheMemoryLimitPassesAtOnce(t *testing.T) {
	const streams = MaxHeld/messageOverhead + 10
	table, b, key := New(nil, 0), event.NewBatch(), event.NewKey("m")
	e := b.Add(event.Time{}, event.Record{{Key: key}})
	for i := range streams {
		name := []byte(strconv.Itoa(i))
		table.Append(table.Begin(e, name, key), e.Time, name, 0)
	}
	var passed []string
	table.KeepBack(socketFlow{}, b.Arena, func(m *Message) { passed = append(passed, m.Text(b.Arena, "").String()) })
	if table.held > MaxHeld || len(table.open)+len(passed) != streams || passed[0] != "0" {
		t.Errorf("%d bytes are held; %d messages are open and %d passed", table.held, len(table.open), len(passed))
	}
}
