package hdfs

import (
	"cmp"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/formatting"
	"github.com/runnel-log/runnel/plugin/inject"
	"github.com/runnel-log/runnel/plugin/timeopt"
)

// OldFormat holds the parameters with which webhdfs formatted events before there was <format>.
type OldFormat struct {
	DataType    *string `param:"output_data_type" doc:"Without <format>, how the record is written: json, ltsv, or attr: and a list of fields."`
	Separator   string  `param:"field_separator" default:"TAB" doc:"With output_data_type, what stands between the columns: TAB, SPACE, COMMA, SOH or any text."`
	IncludeTime bool    `param:"output_include_time" default:"true" doc:"With output_data_type, start with the time, in UTC."`
	IncludeTag  bool    `param:"output_include_tag" default:"true" doc:"With output_data_type, write the tag before the record."`
	TimeFormat  string  `param:"time_format" doc:"With output_data_type, how the time is spelled."`
	NullValue   string  `param:"null_value" default:"NULL" doc:"With output_data_type, what stands for null and for a missing field."`

	RemovePrefix string `param:"remove_prefix" doc:"What is taken off the start of the tags that are written."`
	DefaultTag   string `param:"default_tag" default:"tag_missing" doc:"What is written where that leaves nothing."`

	_ plugin.Unneeded `param:"utc" doc:"The time of output_data_type is always in UTC."`
	_ plugin.Unneeded `param:"localtime" doc:"The time of output_data_type is always in UTC, as in Fluentd 1."`
}

// replaceFormat puts the old format into f, if that is the one in force.
func (c *OldFormat) replaceFormat(env plugin.Env, f *Files) error {
	if c.DataType == nil || env.Given("format") {
		for param := range strings.FieldsSeq("output_data_type field_separator output_include_time output_include_tag time_format null_value") {
			if env.Given(param) {
				env.Warn(param, "counts only where output_data_type is given and <format> is not")
			}
		}
		return nil
	}
	old := &oldFormatter{OldFormat: *c, time: (&timeopt.Options{TimeFormat: c.TimeFormat, UTC: new(true)}).NewFormatter(timeopt.String)}
	old.Separator = cmp.Or(map[string]string{"TAB": "\t", "SPACE": " ", "COMMA": ",", "SOH": "\x01"}[c.Separator], c.Separator)
	switch fields, listed := strings.CutPrefix(*c.DataType, "attr:"); {
	case listed:
		for name := range strings.SplitSeq(fields, ",") {
			old.fields = append(old.fields, event.NewKey(name))
		}
	case *c.DataType != "json" && *c.DataType != "ltsv" && *c.DataType != "":
		return plugin.Invalid("output_data_type", "%q is none of json, ltsv and attr:FIELD,FIELD", *c.DataType)
	}
	f.Format, f.Inject = old, inject.Inject{}
	return nil
}

type oldFormatter struct {
	OldFormat
	time   *timeopt.Formatter
	fields []event.Key
}

func (f *oldFormatter) Format(w *plugin.Encoder, e *event.Event, r event.Record) error {
	a := e.Arena()
	if f.IncludeTime {
		w.Bytes = append(f.time.Append(w.Bytes, a, e.Time), f.Separator...)
	}
	if f.IncludeTag {
		w.Bytes = append(append(w.Bytes, e.Tag...), f.Separator...)
	}
	for _, field := range r {
		if field.Value.IsNil() {
			r = r.With(a, field.Key, event.String(f.NullValue))
		}
	}
	switch {
	case f.fields != nil:
		w.Bytes = f.appendColumns(w.Bytes, a, r)
	case *f.DataType == "ltsv":
		w.Bytes = appendLabelled(w.Bytes, a, r)
	default:
		w.JSON(r)
	}
	w.Bytes = append(w.Bytes, '\n')
	return nil
}

func (f *oldFormatter) appendColumns(dst []byte, a *event.Arena, r event.Record) []byte {
	for i, key := range f.fields {
		if i > 0 {
			dst = append(dst, f.Separator...)
		}
		if v, found := r.Get(key); found {
			dst = v.AppendText(dst, a)
		} else {
			dst = append(dst, f.NullValue...)
		}
	}
	return dst
}

func appendLabelled(dst []byte, a *event.Arena, r event.Record) []byte {
	for i, field := range r {
		if i > 0 {
			dst = append(dst, '\t')
		}
		start := len(dst)
		dst = field.Value.AppendText(append(append(dst, field.Key.Bytes()...), ':'), a)
		for at := start; at < len(dst); at++ {
			if dst[at] == '\t' {
				dst[at] = ' '
			}
		}
	}
	return dst
}

// retagged is an output that writes tags without a prefix.
type retagged struct {
	*output
	prefix, otherwise string
}

func (o *retagged) Encode(w *plugin.Encoder, e *event.Event) error {
	if rest, found := strings.CutPrefix(e.Tag, o.prefix); found {
		e = formatting.Retagged(e, cmp.Or(strings.TrimPrefix(rest, "."), o.otherwise))
	}
	return o.output.Encode(w, e)
}
