package metrics

import (
	"cmp"
	"time"

	"github.com/runnel-log/runnel/plugin"
)

// Scrape returns the metrics that the plugins expose, followed by runnel's own figures for each plugin.
func Scrape(all []plugin.Status) *Page {
	page := new(Page)
	for _, s := range all {
		if exposer, ok := s.Plugin.(Exposer); ok {
			exposer.Expose(page, all)
		}
	}
	page.Family("runnel_build_info", Gauge, "The version of runnel.").Add(Labels{}.With("version", plugin.Version), 1)
	for i := range all {
		s := &all[i]
		d := describer{page, Labels{}.With("plugin_id", s.ID).With("kind", cmp.Or(string(s.Kind), "router")).With("type", s.Type)}
		d.plugin(s)
		if s.Buffer != nil {
			d.buffer(s.Buffer)
		}
	}
	return page
}

// A describer puts one plugin's figures on a page.
type describer struct {
	page   *Page
	labels Labels
}

func (d describer) add(name string, t Type, value float64, help string) {
	d.page.Family("runnel_"+name, t, help).Add(d.labels, value)
}

func (d describer) count(name string, value int64, help string) {
	d.add(name+"_total", Counter, float64(value), help)
}

func (d describer) plugin(s *plugin.Status) {
	d.count("events_in", s.Entered(), "Events that an input brought in, or that reached a filter or an output.")
	d.count("events_out", s.Passed(), "Events that were passed on or delivered.")
	d.count("events_filtered", s.Filtered, "Events that were discarded on purpose.")
	d.count("events_failed", s.Failed, "Events that went to @ERROR or became dead letters.")
	d.count("events_dropped", s.Dropped, "Events that were lost to a limit or an action that the configuration states.")
	d.count("dead_letters", s.DeadLetters, "Events that were kept as dead letters.")
	d.count("dead_letters_evicted", s.DeadLettersEvicted, "Dead letters that made room for newer ones.")
	d.add("troubles", Gauge, float64(len(s.Troubles)), "Things that are wrong at present. runnel status names them.")
	if !s.LastErrorAt.IsZero() {
		d.add("last_error_timestamp_seconds", Gauge, float64(s.LastErrorAt.Unix()), "When the plugin last logged an error.")
	}
	for _, m := range s.Measures {
		if m.Name == plugin.UnreadBytes {
			d.add(m.Name, Gauge, float64(m.Value), "Bytes that an input has yet to read.")
		} else if IsName(m.Name) {
			d.add("plugin_"+m.Name, Untyped, float64(m.Value), "A figure that only some plugins have.")
		}
	}
}

func (d describer) buffer(b *plugin.BufferStatus) {
	d.add("buffer_events", Gauge, float64(b.Events), "Events in the buffer.")
	d.add("buffer_bytes", Gauge, float64(b.Bytes()), "The size of the buffer.")
	d.add("buffer_limit_bytes", Gauge, float64(b.Limit), "The size at which the buffer is full.")
	d.add("buffer_age_seconds", Gauge, b.Age().Round(time.Millisecond).Seconds(), "How long the oldest chunk has been in the buffer.")
	d.count("writes", b.Writes, "Chunks that were written.")
	d.add("write_seconds_total", Counter, b.WriteTime.Seconds(), "The time spent on writing chunks.")
	d.count("retries", b.Retries, "Writes that failed.")
}
