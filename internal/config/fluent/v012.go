package fluent

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/config"
)

// Modernize rewrites the spellings of Fluentd v0.12 within s: "type" for "@type",
// and flat parameters for those of <buffer>, <parse>, <format>, <inject> and <extract>.
// The flat ones stay where they are, since a plugin may declare them too.
func Modernize(s *config.Section, report *config.Report) {
	if slices.Contains([]string{"source", "filter", "match", "store", "secondary", "parse", "format", "buffer", "storage"}, s.Name) {
		old := oldSection{s, report}
		for _, name := range []string{"type", "id", "log_level"} {
			if s.Param("@"+name) == nil {
				old.move(s, name, "@"+name)
			}
		}
		if p := s.Param("@type"); p != nil {
			if s.Name == "parse" {
				old.patternAsType(p)
			}
			for _, rewrite := range rewrites(s.Name, p.Value) {
				rewrite(old)
			}
		}
	}
	for _, sub := range s.Sections {
		Modernize(sub, report)
	}
}

// rewrites lists the groups of flat parameters that a plugin takes.
func rewrites(section, plugin string) []func(oldSection) {
	type list = []func(oldSection)
	switch section + " " + plugin {
	case "source tail", "source http", "source tcp", "source udp", "source syslog", "filter parser":
		return list{oldSection.parse}
	case "source exec":
		return list{oldSection.extract, oldSection.parse, oldSection.textTimes}
	case "source kafka", "source kafka_group":
		return list{oldSection.kafkaParse}
	case "filter stdout":
		return list{oldSection.inject, oldSection.format}
	case "parse multi_format":
		return list{oldSection.patterns}
	}
	if section != "match" && section != "store" && section != "secondary" {
		return nil
	}
	switch plugin {
	case "stdout":
		return list{oldSection.inject, oldSection.format, oldSection.flushMode}
	case "file", "exec":
		return list{oldSection.inject, oldSection.format, oldSection.dailyBuffer, oldSection.flushMode}
	case "kafka", "kafka_buffered":
		return list{oldSection.kafkaBlanks, oldSection.kafkaFormat, oldSection.buffer, oldSection.flushMode}
	case "kafka2", "rdkafka2":
		return list{oldSection.kafkaBlanks, oldSection.buffer, oldSection.flushMode}
	case "s3":
		return list{oldSection.inject, oldSection.format, oldSection.buffer, oldSection.flushMode}
	case "webhdfs", "hdfs":
		return list{oldSection.bufferByPath, oldSection.flushMode}
	case "exec_filter":
		return list{oldSection.pipes, oldSection.buffer, oldSection.textTimes, oldSection.flushMode}
	case "copy", "roundrobin", "relabel", "rewrite_tag_filter", "record_modifier", "record_reformer", "route", "secondary_file":
		return nil
	}
	return list{oldSection.buffer, oldSection.flushMode}
}

type oldSection struct {
	*config.Section
	report *config.Report
}

// move copies a parameter into a section under a new name. It returns the copy, or nil.
func (s oldSection) move(into *config.Section, from, to string) *config.Param {
	p := s.Param(from)
	if p == nil {
		return nil
	}
	into.Put(&config.Param{Name: to, Value: p.Value, State: p.State, Pos: p.Pos, Origin: p})
	return into.Param(to)
}

// derive sets a parameter that follows from another.
func (s oldSection) derive(into *config.Section, from, to, value string) {
	if p := s.move(into, from, to); p != nil {
		p.Value = value
		p.Origin.Use()
	}
}

func (s oldSection) isTrue(name string) bool {
	on, _ := config.ParseBool(s.Take(name))
	return on && s.Param(name) != nil
}

// gather makes a section of flat parameters, given as "old" or "old:new". It returns
// nil if there are none of them or of the triggers, or if the section is there already.
func (s oldSection) gather(name, params string, triggers ...string) *config.Section {
	if len(s.Named(name)) > 0 {
		return nil
	}
	sub := &config.Section{Name: name, Pos: s.Pos}
	for pair := range strings.FieldsSeq(params) {
		from, to, renamed := strings.Cut(pair, ":")
		if !renamed {
			to = from
		}
		s.move(sub, from, to)
	}
	if len(sub.Params) == 0 && !slices.ContainsFunc(triggers, func(name string) bool { return s.Param(name) != nil }) {
		return nil
	}
	s.Sections = append(s.Sections, sub)
	return sub
}

// zone carries over utc or localtime, which are each other's opposite.
func (s oldSection) zone(into *config.Section, to string, meansUTC bool) {
	switch {
	case s.Param("localtime") == nil:
		s.derive(into, "utc", to, strconv.FormatBool(s.isTrue("utc") == meansUTC))
	case s.Param("utc") != nil && s.isTrue("utc") == s.isTrue("localtime"):
		s.report.Errorf(s.PosOf("utc"), "keep one of them", "utc and localtime contradict each other")
	default:
		s.derive(into, "localtime", to, strconv.FormatBool(s.isTrue("localtime") != meansUTC))
	}
}

const flatBuffer = `buffer_type:@type buffer_path:path num_threads:flush_thread_count flush_interval flush_at_shutdown
	try_flush_interval:flush_thread_interval queued_chunk_flush_interval:flush_thread_burst_interval
	disable_retry_limit:retry_forever retry_limit:retry_max_times retry_wait max_retry_wait:retry_max_interval
	buffer_chunk_limit:chunk_limit_size buffer_queue_limit:queue_limit_length buffer_queue_full_action:overflow_action
	time_slice_wait:timekey_wait timezone:timekey_zone`

func (s oldSection) buffer() { s.gatherBuffer() }

func (s oldSection) dailyBuffer() {
	if sub := s.gatherBuffer(); sub != nil && sub.Arg == "" {
		sub.Arg = "time"
		sub.Put(&config.Param{Name: "timekey", Value: "1d", Pos: s.Pos})
	}
}

// bufferByPath cuts time slices as finely as the path spells them, unless a <buffer> has a timekey.
func (s oldSection) bufferByPath() {
	if given := s.Named("buffer"); len(given) > 0 && given[0].Param("timekey") != nil {
		return
	}
	s.gatherBuffer()
	if len(s.Named("buffer")) == 0 {
		s.Sections = append(s.Sections, &config.Section{Name: "buffer", Pos: s.Pos})
	}
	timekey := "1d"
	if path := s.Param("path"); path != nil {
		timekey = cmp.Or(finestSlice(path.Value), timekey)
	}
	s.Named("buffer")[0].Put(&config.Param{Name: "timekey", Value: timekey, Pos: s.Pos})
}

// finestSlice returns the timekey of the smallest unit in a time format, or "" if that is above a day.
func finestSlice(format string) string {
	for _, unit := range []struct{ directive, timekey string }{{"%S", "1s"}, {"%M", "1m"}, {"%H", "1h"}, {"%d", "1d"}} {
		if strings.Contains(format, unit.directive) {
			return unit.timekey
		}
	}
	return ""
}

func (s oldSection) gatherBuffer() *config.Section {
	sub := s.gather("buffer", flatBuffer, "time_slice_format")
	if sub == nil {
		return nil
	}
	if p := sub.Param("overflow_action"); p != nil && p.Value == "exception" {
		p.Value = "throw_exception"
	}
	if format := s.Param("time_slice_format"); format != nil {
		if timekey := finestSlice(format.Value); timekey != "" {
			sub.Arg = "time"
			s.derive(sub, format.Name, "timekey", timekey)
			s.zone(sub, "timekey_use_utc", true)
		} else {
			s.report.Errorf(format.Pos, "add %d", "a time slice is at most a day long")
		}
	}
	return sub
}

// flushMode lets a flat flush_interval choose the mode, even beside a <buffer>.
func (s oldSection) flushMode() {
	if buffers := s.Named("buffer"); len(buffers) > 0 && buffers[0].Param("flush_mode") == nil {
		if p := s.move(buffers[0], "flush_interval", "flush_mode"); p != nil {
			p.Value, p.State, p.Origin = "interval", config.Set, new(config.Param) // beside a <buffer>, its value is still unused
		}
	}
}

func (s oldSection) parse() {
	sub := s.gather("parse", `keys time_key time_format delimiter keep_time_key null_empty_string null_value_pattern json_parser
		label_delimiter format_firstline message_key with_priority message_format rfc5424_time_format
		grok_pattern custom_pattern_path grok_failure_key multiline_start_regexp`, "format", "types", "utc", "localtime")
	if sub != nil {
		s.parserType(sub)
		s.types(sub)
		s.zone(sub, "localtime", false)
		sub.Sections = s.Named("grok", "pattern")
		s.Sections = slices.DeleteFunc(s.Sections, func(inner *config.Section) bool { return slices.Contains(sub.Sections, inner) })
	}
	for _, sub := range s.Named("parse") {
		const mostFormats = 20 // of multiline
		for n := 1; n <= mostFormats; n++ {
			s.move(sub, "format"+strconv.Itoa(n), "format"+strconv.Itoa(n))
		}
	}
}

// parserType carries over format, which is a parser's name or a pattern between slashes.
func (s oldSection) parserType(into *config.Section) {
	p := s.move(into, "format", "@type")
	if p != nil && len(p.Value) > 1 && strings.HasPrefix(p.Value, "/") {
		s.move(into, "format", "expression")
		p.Value = "regexp"
	}
}

// patternAsType takes the type of a <parse> section, if it is between slashes, for the pattern of a regexp parser.
func (s oldSection) patternAsType(p *config.Param) {
	if len(p.Value) < 2 || !strings.HasPrefix(p.Value, "/") || !strings.HasSuffix(p.Value, "/") {
		return
	}
	if s.Param("expression") == nil {
		s.move(s.Section, "@type", "expression")
	}
	p.Value = "regexp"
}

func (s oldSection) types(into *config.Section) {
	between, within := cmp.Or(s.Take("types_delimiter"), ","), cmp.Or(s.Take("types_label_delimiter"), ":")
	a, types := new(event.Arena), event.Record(nil)
	for pair := range strings.SplitSeq(s.Take("types"), between) {
		if name, kind, _ := strings.Cut(strings.TrimSpace(pair), within); name != "" {
			types = types.Set(a, event.NewKey(name), event.String(kind))
		}
	}
	s.derive(into, "types", "types", string(types.AppendJSON(nil, a)))
}

// patterns handles the sections of multi_format, whose only spelling is the flat one.
func (s oldSection) patterns() {
	for _, pattern := range s.Named("pattern", "format") {
		if pattern.Param("@type") == nil {
			oldSection{pattern, s.report}.parserType(pattern)
		}
	}
}

func (s oldSection) format() {
	sub := s.gather("format", `format:@type delimiter force_quotes keys fields json_parser label_delimiter output_time
		output_tag localtime utc timezone message_key add_newline output_type`)
	if sub != nil && s.isTrue("time_as_epoch") {
		s.derive(sub, "time_as_epoch", "time_type", "unixtime")
	}
}

func (s oldSection) inject() {
	sub := s.gather("inject", "time_key time_format timezone tag_key", "include_time_key", "include_tag_key", "utc", "localtime")
	if sub == nil {
		return
	}
	if s.isTrue("include_time_key") {
		s.timeField(sub, "include_time_key", "string")
	}
	if s.isTrue("time_as_epoch") {
		s.timeField(sub, "time_as_epoch", "unixtime")
	}
	if s.isTrue("include_tag_key") && sub.Param("tag_key") == nil {
		s.derive(sub, "include_tag_key", "tag_key", "tag")
	}
	s.zone(sub, "localtime", false)
}

func (s oldSection) extract() {
	sub := s.gather("extract", "time_key time_format timezone tag_key", "format", "utc", "localtime")
	if sub == nil {
		return
	}
	if s.isTrue("time_as_epoch") {
		s.timeField(sub, "time_as_epoch", "unixtime")
	} else if strings.HasPrefix(s.Take("format"), "/") {
		s.timeField(sub, "format", "string")
	}
	s.zone(sub, "localtime", false)
}

func (s oldSection) timeField(into *config.Section, from, timeType string) {
	if into.Param("time_key") == nil {
		s.derive(into, from, "time_key", "time")
	}
	s.derive(into, from, "time_type", timeType)
}

// pipes handles exec_filter, whose in_ parameters describe the command's input and out_ ones its output.
func (s oldSection) pipes() {
	const both = " tag_key time_key time_format"
	s.gather("inject", "in_tag_key:tag_key in_time_key:time_key in_time_format:time_format"+both)
	s.gather("extract", "out_tag_key:tag_key out_time_key:time_key out_time_format:time_format"+both)
	s.gather("format", "in_format:@type in_keys:keys")
	s.gather("parse", "out_format:@type out_keys:keys out_stream_buffer_size:stream_buffer_size")
}

// textTimes lets time_format imply a time as text, as it does for commands.
func (s oldSection) textTimes() {
	for _, sub := range s.Named("parse", "inject", "extract") {
		if sub.Param("time_type") == nil {
			oldSection{sub, s.report}.derive(sub, "time_format", "time_type", "string")
		}
	}
}
