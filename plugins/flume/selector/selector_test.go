package selector

import (
	"fmt"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/flume/channel"
)

// puts notes what is routed as "CHANNEL BODIES; ", with a question mark after an optional channel.
type puts struct {
	plugin.Flow
	text []byte
}

func (p *puts) Route(label plugin.Label, events []event.Event)       { p.note(label, " ", events) }
func (p *puts) RouteIfRoom(label plugin.Label, events []event.Event) { p.note(label, "? ", events) }

func (p *puts) note(label plugin.Label, mark string, events []event.Event) {
	p.text = append(append(p.text, label[len(flume.ChannelLabel("")):]...), mark...)
	for i := range events {
		p.text = append(p.text, flume.Body(&events[i])...)
	}
	p.text = append(p.text, "; "...)
}

var stateKey = event.NewKey("state")

// fill adds an event for each letter, which is its body and, unless it is a dash, its header.
func fill(b *event.Batch, letters []byte) {
	b.Reset()
	for i := range letters {
		if e := flume.Add(b, letters[i:i+1], nil); letters[i] != '-' {
			flume.SetHeader(e, stateKey, event.Bytes(letters[i:i+1]))
		}
	}
}

const multiplexing = "multiplexing\nheader state\nmapping.a c1\nmapping.b c1 c2\n"

func TestEventsGoToTheirChannelsWithoutAllocating(t *testing.T) {
	for params, want := range map[string]string{
		"replicating":                                 "c1 abAx-; c2 abAx-; c3 abAx-; ",
		"replicating\noptional c2":                    "c1 abAx-; c2? abAx-; c3 abAx-; ",
		multiplexing:                                  "c1 ab; c2 b; ",
		multiplexing + "default c3":                   "c1 ab; c2 b; c3 Ax-; ",
		multiplexing + "optional.a c1 c2":             "c1 ab; c2 b; c2? a; ",
		multiplexing + "default c3\noptional.x c1 c3": "c1 ab; c1? x; c2 b; c3 Ax-; ",
		"multiplexing\nmapping.a c1\ndefault c2":      "c2 abAx-; ",
		"load_balancing":                              "c1 ax; c2 b-; c3 A; ",
	} {
		selector := plugintest.MustBuild[plugin.Output](t, plugin.KindOutput, "channels c1 c2 c3\n@type flume_"+params)
		b, flow, letters := event.NewBatch(), new(puts), []byte("abAx-")
		route := func() {
			flow.text = flow.text[:0]
			fill(b, letters)
			selector.Output(flow, b)
		}
		route()
		if string(flow.text) != want {
			t.Errorf("%q: got %s want %s", params, flow.text, want)
		}
		if n := testing.AllocsPerRun(10, route); n > 0 {
			t.Errorf("%q: %v allocations", params, n)
		}
	}
}

func TestRandomGivesEachEventToOneChannel(t *testing.T) {
	b, flow := event.NewBatch(), new(puts)
	fill(b, []byte(strings.Repeat("x", 200)))
	plugintest.MustBuild[plugin.Output](t, plugin.KindOutput, "@type flume_load_balancing\nchannels c1 c2\npolicy random").Output(flow, b)
	if got := string(flow.text); strings.Count(got, "x") != 200 || strings.Count(got, ";") != 2 {
		t.Errorf("got %s", got)
	}
}

func TestAMappingMustNameTheSourcesChannels(t *testing.T) {
	_, err := plugintest.Build[plugin.Output](plugin.KindOutput, "channels c1\n@type flume_"+multiplexing)
	if err == nil || !strings.Contains(err.Error(), `test.conf:5: mapping.b: "c2" is not one of the source's channels`) {
		t.Errorf("got %v", err)
	}
}

func TestWhatGoesNowhereIsCounted(t *testing.T) {
	c := plugintest.Start(t, `
		<source>
			@type feed
		</source>
		<match>
			@type flume_multiplexing
			channels c1 c2
			header state
			mapping.a c1
			optional.a c2
		</match>
		<label @channel-c1>
			<match>
				@type capture
			</match>
		</label>
		<label @channel-c2>
			<match>
				@type flume_memory
				capacity 3
				keep-alive 0
			</match>
		</label>`)
	for _, state := range "aaxaaaxa" {
		if err := c.Send("flume", event.Time{}, fmt.Sprintf(`{"message":"","headers":{"state":"%c"}}`, state)); err != nil {
			t.Fatal(err)
		}
	}
	full, unmapped := c.Status("flume_memory"), c.Status("flume_multiplexing").Filtered
	if required := len(c.Captured()); required != 6 || full.Buffer.Events != 3 || full.Dropped != 3 || unmapped != 2 {
		t.Errorf("required %d, optional %d, dropped %d, unmapped %d", required, full.Buffer.Events, full.Dropped, unmapped)
	}
}
