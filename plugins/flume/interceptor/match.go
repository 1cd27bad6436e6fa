package interceptor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/javatime"
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/lib/suggest"
	"github.com/runnel-log/runnel/lib/timefmt"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
)

// RegexFilterConfig holds the parameters.
type RegexFilterConfig struct {
	Regex   *regex.Java `param:"regex" default:".*" doc:"What to look for, anywhere in the body."`
	Exclude flume.Bool  `param:"excludeEvents" doc:"Drop the events that match, rather than the others."`
}

// NewRegexFilter returns the interceptor.
func NewRegexFilter(_ plugin.Env, c RegexFilterConfig) (plugin.Filter, error) {
	return perEvent(func(e *event.Event) error {
		found, err := c.Regex.Match(flume.Body(e))
		if err == nil && found == bool(c.Exclude) {
			e.Drop()
		}
		return err
	}), nil
}

// offsets lends room for the offsets of a pattern's groups.
type offsets struct{ local event.Local[[]int] }

func (o *offsets) of(re *regex.Java, a *event.Arena) []int {
	caps := o.local.In(a)
	if *caps == nil {
		*caps = make([]int, 2*len(re.Names()))
	}
	return *caps
}

// eachMatch visits the matches in text as Java finds them: an empty one may follow a longer one.
func eachMatch(re *regex.Java, text []byte, caps []int, visit func(caps []int)) error {
	for from := 0; from <= len(text); {
		if found, err := re.Find(text, from, caps); !found {
			return err
		}
		visit(caps)
		from = caps[1]
		if caps[0] == from {
			_, size := utf8.DecodeRune(text[from:])
			from += max(size, 1)
		}
	}
	return nil
}

// RegexExtractorConfig holds the parameters.
type RegexExtractorConfig struct {
	Regex       *regex.Java   `param:"regex,required" doc:"What to look for in the body. Without a match, the event stays as it is."`
	Serializers flume.Names   `param:"serializers,required" doc:"A name for each group of the pattern, in order."`
	Settings    []plugin.Pair `param:"serializers.*" doc:"NAME.name is the header for that group. With NAME.type set to the class RegexExtractorInterceptorMillisSerializer, the text is a date as in NAME.pattern, and the header gets its milliseconds."`
}

const serializerClass = "org.apache.flume.interceptor.RegexExtractorInterceptor"

// A serializer makes a header of one group.
type serializer struct {
	header event.Key
	dates  *timefmt.Parser // nil if the text is taken as it is
	cache  event.Local[timefmt.ParseCache]
}

func (c *RegexExtractorConfig) serializer(name string) (*serializer, error) {
	setting := func(key string) string {
		if i := slices.IndexFunc(c.Settings, func(p plugin.Pair) bool { return p.Name == name+"."+key }); i >= 0 {
			return c.Settings[i].Value
		}
		return ""
	}
	s, prefix := &serializer{header: event.NewKey(setting("name"))}, "serializers."+name+"."
	switch class := setting("type"); {
	case setting("name") == "":
		return nil, plugin.Invalid("serializers", "%sname is missing", prefix)
	case class == "", strings.EqualFold(class, "default"), class == serializerClass+"PassThroughSerializer":
		return s, nil
	case class != serializerClass+"MillisSerializer":
		return nil, plugin.Invalid(prefix+"type", "%s is a Java class, which runnel cannot load; use DEFAULT or %sMillisSerializer", class, serializerClass)
	case setting("pattern") == "":
		return nil, plugin.Invalid(prefix+"type", "%spattern is missing", prefix)
	}
	format, err := javatime.Strptime(setting("pattern"))
	if err != nil {
		return nil, &plugin.ParamError{Param: prefix + "pattern", Err: err}
	}
	s.dates = timefmt.NewParser(format, nil)
	return s, nil
}

func (s *serializer) serialize(a *event.Arena, text []byte) (event.Value, error) {
	if s.dates == nil {
		return event.Bytes(text), nil
	}
	t, err := s.dates.Parse(s.cache.In(a), text)
	if err != nil {
		return event.Value{}, fmt.Errorf("the header %s: %w", s.header, err)
	}
	return flume.Number(a, flume.MillisOf(t)), nil
}

type extractor struct {
	re          *regex.Java
	serializers []*serializer
	offsets     offsets
}

// NewRegexExtractor returns the interceptor.
func NewRegexExtractor(env plugin.Env, c RegexExtractorConfig) (plugin.Filter, error) {
	x := &extractor{re: c.Regex}
	var errs []error
	var known []string
	for _, name := range c.Serializers {
		s, err := c.serializer(name)
		x.serializers = append(x.serializers, s)
		errs = append(errs, err)
		known = append(known, name+".name", name+".type", name+".pattern")
	}
	for _, p := range c.Settings {
		if !slices.Contains(known, p.Name) {
			env.Warn("serializers."+p.Name, "%s", strings.TrimSuffix("no serializer has this key; "+suggest.Hint(p.Name, known), "; "))
		}
	}
	if groups := c.Regex.NumGroups(); groups < len(x.serializers) {
		env.Warn("serializers", "there are %d, but the pattern has only %d groups", len(x.serializers), groups)
		x.serializers = x.serializers[:groups]
	}
	return perEvent(x.extract), errors.Join(errs...)
}

func (x *extractor) extract(e *event.Event) error {
	a, body := e.Arena(), flume.Body(e)
	caps := x.offsets.of(x.re, a)
	if found, err := x.re.Find(body, 0, caps); !found {
		return err
	}
	headers := a.Record(len(x.serializers))
	for i, s := range x.serializers {
		if start, end := caps[2*i+2], caps[2*i+3]; start >= 0 {
			value, err := s.serialize(a, body[start:end])
			if err != nil {
				return err
			}
			headers = headers.Add(a, s.header, value)
		}
	}
	for _, header := range headers {
		flume.SetHeader(e, header.Key, header.Value)
	}
	return nil
}
