// Package syslog parses the messages of RFC 3164 and RFC 5424.
//
// Fluentd has two engines for each, which differ on unusual messages and in the order of the
// fields. Both are followed here, with plain scanning: pattern.go has the results of its regular
// expressions, and words.go those of its string engine.
package syslog

import (
	"errors"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing"
	"github.com/runnel-log/runnel/plugin/timeopt"
)

func init() {
	plugin.RegisterParser("syslog", "Reads a syslog message into host, ident, pid and message, and for RFC 5424 also msgid and extradata.", New)
}

// Config is the parser's parameters.
type Config struct {
	WithPriority    bool   `param:"with_priority" doc:"Messages start with a priority such as <13>, which becomes the field pri."`
	MessageFormat   string `param:"message_format" default:"rfc3164" enum:"rfc3164,rfc5424,auto" doc:"Which format messages have; auto tells each by the version after its priority."`
	TimeFormat5424  string `param:"rfc5424_time_format" default:"%Y-%m-%dT%H:%M:%S.%L%z" doc:"The format of times in RFC 5424 messages. A time without a fraction is always accepted."`
	Engine          string `param:"parser_engine" alias:"parser_type" default:"regexp" enum:"regexp,string" doc:"Which of Fluentd's two engines to match on unusual messages. They are equally fast here."`
	ColonlessIdent  bool   `param:"support_colonless_ident" default:"true" doc:"With the string engine, take the word after the host as the ident even if no colon ends it."`
	parsing.Options `defaults:"time_format=%b %d %H:%M:%S"`
}

type parser struct {
	Config
	stamp3164, stamp5424 stamp
	wholeSeconds         *timeopt.Parser // the second choice for RFC 5424
	only3164, only5424   bool
	byWords              bool
}

var (
	keyPriority = event.NewKey("pri")
	keyTime     = event.NewKey("time")
	keyHost     = event.NewKey("host")
	keyIdent    = event.NewKey("ident")
	keyPID      = event.NewKey("pid")
	keyMsgID    = event.NewKey("msgid")
	keyExtra    = event.NewKey("extradata")
	keyMessage  = event.NewKey("message")
)

const mostFields = 8

var errCutShort = errors.New("invalid syslog message: it ends within its header")

// New returns the parser.
func New(env plugin.Env, c Config) (plugin.Parser, error) {
	parsing.WarnUnused(env, "time_key", "types", "null_value_pattern", "null_empty_string")
	p := &parser{
		Config:   c,
		only3164: c.MessageFormat == "rfc3164",
		only5424: c.MessageFormat == "rfc5424",
		byWords:  c.Engine == "string",
	}
	p.stamp3164 = newStamp(c.TimeParser, c.TimeFormat, c.KeepTimeKey)
	p.stamp5424 = p.stamp3164
	options := c.Options.Options
	if !p.only5424 || !env.Given("time_format") {
		options.TimeFormat = c.TimeFormat5424
		times, err := options.NewParser(env, c.TimeType)
		if err != nil {
			return nil, err
		}
		p.stamp5424 = newStamp(times, c.TimeFormat5424, c.KeepTimeKey)
	}
	options.TimeFormat = "%Y-%m-%dT%H:%M:%S%z"
	var err error
	p.wholeSeconds, err = options.NewParser(env, c.TimeType)
	return p, err
}

func (p *parser) Parse(b *event.Batch, text []byte) error {
	is5424 := p.only5424 || !p.only3164 && hasVersion(text)
	switch {
	case is5424 && p.byWords:
		return p.split5424(b, text)
	case is5424:
		return p.match5424(b, text)
	case p.byWords:
		return p.split3164(b, text)
	}
	return p.match3164(b, text)
}

func hasVersion(text []byte) bool {
	_, rest, ok := cutPriority(text)
	return ok && len(rest) > 0 && '1' <= rest[0] && rest[0] <= '9'
}

func (p *parser) time5424(a *event.Arena, text []byte) (event.Time, error) {
	if t, ok := p.stamp5424.TryText(a, text); ok {
		return t, nil
	}
	if t, ok := p.wholeSeconds.TryText(a, text); ok {
		return t, nil
	}
	return p.stamp5424.ParseText(a, text) // for its error, which names the format that the user knows
}

func with(r event.Record, key event.Key, text []byte) event.Record {
	return withValue(r, key, event.Bytes(text))
}

// withValue is [event.Record.Add] for a record that has room. Unlike that, it is small enough to be inlined.
func withValue(r event.Record, key event.Key, v event.Value) event.Record {
	r = r[:len(r)+1]
	last := &r[len(r)-1]
	last.Key, last.Value = key, v
	return r
}

// ReadsPriority tells the syslog input whether to leave a message's priority in place.
func (p *parser) ReadsPriority() bool { return p.WithPriority }
