package monitoragent

import (
	"cmp"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

type record struct {
	event.Record
	arena *event.Arena
}

func (r *record) set(name string, v event.Value) { r.Record = r.Set(r.arena, event.NewKey(name), v) }
func (r *record) int(name string, n int64)       { r.set(name, event.Int(n)) }

// describe gives a plugin's counters under Fluentd's names, followed by runnel's own.
func describe(a *event.Arena, s plugin.Status, withConfig, withRetry bool) event.Record {
	r := record{arena: a}
	r.set("plugin_id", event.String(s.ID))
	r.set("plugin_category", event.String(cmp.Or(string(s.Kind), "router")))
	r.set("type", event.String(s.Type))
	if withConfig {
		config := record{arena: a}
		for _, p := range s.Params {
			config.set(p.Name, event.String(p.Value))
		}
		r.set("config", event.Map(config.Record))
	}
	r.set("output_plugin", event.Bool(s.Kind == plugin.KindOutput))
	r.set("retry_count", event.Value{})
	switch s.Kind {
	case plugin.KindInput:
		r.int("emit_records", s.Emitted)
	case plugin.KindOutput:
		r.int("retry_count", 0)
		r.int("emit_records", s.Received)
		r.int("emit_count", s.Batches)
	default:
		r.int("emit_records", s.Received-s.Filtered-s.Failed)
	}
	for _, m := range s.Measures {
		r.int(m.Name, m.Value)
	}
	if s.Buffer != nil {
		r.describeBuffer(s.Buffer, withRetry)
	}
	r.int("delivered_records", s.Delivered)
	r.int("filtered_records", s.Filtered)
	r.int("failed_records", s.Failed)
	r.int("dropped_records", s.Dropped)
	r.int("dead_letters", s.DeadLetters)
	r.int("dead_letters_evicted", s.DeadLettersEvicted)
	r.int("troubles", int64(len(s.Troubles))) // anyone may ask, so their text is left to runnel status
	return r.Record
}

func (r *record) describeBuffer(b *plugin.BufferStatus, withRetry bool) {
	timekeys := r.arena.Values(len(b.Timekeys))
	for _, key := range b.Timekeys {
		timekeys = append(timekeys, event.Int(key))
	}
	r.int("retry_count", b.Retries)
	r.int("rollback_count", b.Retries)
	r.int("write_count", b.Writes+b.Retries)
	r.int("slow_flush_count", b.SlowWrites)
	r.int("flush_time_count", b.WriteTime.Milliseconds())
	r.int("buffer_queue_length", int64(b.QueuedChunks))
	r.set("buffer_timekeys", event.Array(timekeys))
	r.int("buffer_total_queued_size", b.Bytes())
	r.int("buffer_stage_length", int64(b.StagedChunks))
	r.int("buffer_stage_byte_size", b.StagedBytes)
	r.int("buffer_queue_byte_size", b.QueuedBytes)
	r.set("buffer_available_buffer_space_ratios", event.Float(b.PercentFree()))
	r.int("buffered_records", b.Events)
	r.int("buffer_age_seconds", int64(b.Age().Seconds()))
	r.int("recovered_records", b.Recovered)
	if !withRetry {
		return
	}
	retry := record{arena: r.arena}
	if !b.FailingSince.IsZero() {
		const layout = "2006-01-02 15:04:05 -0700"
		retry.set("start", event.String(b.FailingSince.Format(layout)))
		retry.int("steps", int64(b.RetryTimes))
		retry.set("next_time", event.String(b.NextRetry.Format(layout)))
	}
	r.set("retry", event.Map(retry.Record))
}
