// Package concat joins events that are the lines or fragments of one message.
package concat

import (
	"errors"
	"strings"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/joining"
)

func init() {
	plugin.RegisterFilter("concat", "Joins events that are the lines or fragments of one message.", New)
}

// Config holds the parameters.
type Config struct {
	Key               event.Key     `param:"key,required" doc:"The field to join. Events without it pass unchanged."`
	Separator         string        `param:"separator" default:"\n" doc:"What stands between the pieces."`
	StreamIdentityKey *event.Key    `param:"stream_identity_key" doc:"A field that tells apart the streams within one tag."`
	UseFirstTimestamp bool          `param:"use_first_timestamp" doc:"Give the message the time of its first piece, not that of the event that ended it."`
	FlushInterval     time.Duration `param:"flush_interval" default:"60s" doc:"How long an unfinished message waits for its next piece. 0 is for ever."`
	TimeoutLabel      plugin.Label  `param:"timeout_label" doc:"Where an unfinished message goes. Without it, that is @ERROR if there is one, and otherwise the rest of its route."`

	Lines *int `param:"n_lines" doc:"Join so many events."`

	Start        *string `param:"multiline_start_regexp" doc:"What the first line of a message matches, between slashes."`
	End          *string `param:"multiline_end_regexp" doc:"What the last line of a message matches, between slashes."`
	Continuation *string `param:"continuous_line_regexp" doc:"What the lines in between match. Any other line ends the message."`

	PartialKey     *event.Key  `param:"partial_key" doc:"Join events while this field equals partial_value."`
	PartialValue   *string     `param:"partial_value" doc:"The value that says that more is to come."`
	KeepPartialKey bool        `param:"keep_partial_key" doc:"Keep partial_key, or partial_cri_logtag_key, in the message."`
	LimitSize      plugin.Size `param:"buffer_limit_size" default:"500k" doc:"With partial_key, the size of the records at which buffer_overflow_method applies."`
	Overflow       string      `param:"buffer_overflow_method" default:"ignore" enum:"ignore,truncate,drop,new" doc:"Go on joining; end the message and discard the piece; discard both; or start another message with the piece."`

	UseMetadata    bool   `param:"use_partial_metadata" doc:"Join the fragments that Docker's log drivers mark."`
	MetadataFormat string `param:"partial_metadata_format" default:"docker-fluentd" enum:"docker-fluentd,docker-journald,docker-journald-lowercase" doc:"Which log driver named the marks."`
	KeepMetadata   bool   `param:"keep_partial_metadata" doc:"Keep the marks in the message."`

	UseCRI       bool       `param:"use_partial_cri_logtag" doc:"Join the fragments of a CRI log, up to the one tagged F."`
	CRITagKey    *event.Key `param:"partial_cri_logtag_key" doc:"The field that holds P or F."`
	CRIStreamKey event.Key  `param:"partial_cri_stream_key" default:"stream" doc:"The field that holds stdout or stderr. It is removed."`
}

// New chooses the rule by which events are joined.
func New(env plugin.Env, c Config) (plugin.Filter, error) {
	f := &filter{Config: c, env: env, messages: joining.New(env, c.FlushInterval)}
	if err := c.checkMode(); err != nil {
		return nil, err
	}
	switch {
	case c.Lines != nil:
		f.rule.take = f.takeLine
	case c.PartialKey != nil:
		f.rule = rule{take: f.takePartial, needs: c.PartialKey, marker: c.PartialKey}
	case c.UseMetadata:
		f.rule = f.dockerRule()
	case c.UseCRI:
		f.rule = rule{take: f.takeCRI, marker: c.CRITagKey, identity: &c.CRIStreamKey, removes: []event.Key{c.CRIStreamKey}}
	default:
		return f, f.usePatterns()
	}
	if f.rule.marker != nil && !c.KeepPartialKey {
		f.rule.removes = append(f.rule.removes, *f.rule.marker)
	}
	return f, nil
}

func (c *Config) checkMode() error {
	var given []string
	for _, mode := range []struct {
		param  string
		chosen bool
	}{
		{"n_lines", c.Lines != nil},
		{"multiline_start_regexp", c.Start != nil},
		{"multiline_end_regexp", c.End != nil && c.Start == nil},
		{"partial_key", c.PartialKey != nil},
		{"use_partial_metadata", c.UseMetadata},
		{"use_partial_cri_logtag", c.UseCRI && !c.UseMetadata},
	} {
		if mode.chosen {
			given = append(given, mode.param)
		}
	}
	switch {
	case len(given) == 0:
		return errors.New("say what to join, with n_lines, multiline_start_regexp, multiline_end_regexp, partial_key, use_partial_metadata or use_partial_cri_logtag")
	case len(given) > 1:
		return plugin.Invalid(given[1], "cannot be combined with %s; use a filter for each", given[0])
	case c.PartialKey != nil && c.PartialValue == nil:
		return plugin.Invalid("partial_key", "needs a partial_value")
	case given[0] == "use_partial_cri_logtag" && c.CRITagKey == nil:
		return plugin.Invalid(given[0], "needs a partial_cri_logtag_key, such as logtag")
	}
	return nil
}

func (f *filter) usePatterns() error {
	var errs []error
	compile := func(param string, literal *string) *regex.Regexp {
		if literal == nil {
			return nil
		}
		var source string
		if letters := []rune(*literal); len(letters) > 2 {
			source = string(letters[1 : len(letters)-1])
		}
		if !strings.HasPrefix(*literal, "/") || !strings.HasSuffix(*literal, "/") {
			f.env.Warn(param, "is read as /%s/: its first and last characters are taken for slashes, and flags go inside, as in /(?i)a/", source)
		}
		re, err := regex.Compile(source, 0)
		if err != nil {
			errs = append(errs, &plugin.ParamError{Param: param, Err: err})
		}
		return re
	}
	p := patterns{compile("multiline_start_regexp", f.Start), compile("multiline_end_regexp", f.End), compile("continuous_line_regexp", f.Continuation)}
	f.rule.take = func(s *step) error { return f.takeByPattern(s, &p) }
	return errors.Join(errs...)
}
