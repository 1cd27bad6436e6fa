package event

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A Path names a field: "level", or at any depth "$.a.b[0]" and "$['a']['b.c']".
type Path struct {
	text  string
	steps []step
}

type step struct {
	key     Key
	index   int
	isIndex bool
}

// ParsePath compiles a path. Text that starts with neither "$." nor "$[" is one plain key.
func ParsePath(text string) (Path, error) {
	p := Path{text: text}
	var err error
	switch {
	case strings.HasPrefix(text, "$."):
		err = p.parseDots(text[2:])
	case strings.HasPrefix(text, "$["):
		err = p.parseBrackets(text[1:])
	default:
		p.steps = []step{{key: NewKey(text)}}
	}
	if err != nil {
		return Path{}, fmt.Errorf("field path %s: %w", text, err)
	}
	return p, nil
}

func (p *Path) parseDots(text string) error {
	text = strings.TrimRight(text, ".")
	if text == "" {
		return errors.New("it names no field")
	}
	for part := range strings.SplitSeq(text, ".") {
		name, _, indexed := strings.Cut(part, "[")
		if strings.ContainsAny(name, " \t\r\n") {
			return fmt.Errorf("a name with blanks needs brackets, as in $['%s']", name)
		}
		if name != "" || !indexed {
			p.steps = append(p.steps, step{key: NewKey(name)})
		}
		if err := p.parseBrackets(part[len(name):]); err != nil {
			return err
		}
	}
	return nil
}

func (p *Path) parseBrackets(text string) error {
	for text != "" {
		_, inside, ok := strings.Cut(text, "[")
		if !ok {
			return fmt.Errorf("unexpected %q after ]", text)
		}
		if strings.HasPrefix(inside, "'") || strings.HasPrefix(inside, `"`) {
			name, rest, closed := strings.Cut(inside[1:], inside[:1]+"]")
			if !closed {
				return fmt.Errorf("[%s is not closed", inside)
			}
			p.steps = append(p.steps, step{key: NewKey(name)})
			text = rest
			continue
		}
		number, rest, closed := strings.Cut(inside, "]")
		index, err := strconv.Atoi(strings.TrimSpace(number))
		if !closed || err != nil {
			return errors.New("brackets take a quoted name or an index, as in ['name'] or [0]")
		}
		p.steps = append(p.steps, step{index: index, isIndex: true})
		text = rest
	}
	return nil
}

// UnmarshalText lets a Path be a configuration parameter.
func (p *Path) UnmarshalText(text []byte) (err error) {
	*p, err = ParsePath(string(text))
	return err
}

// String returns the path as it was written.
func (p Path) String() string { return p.text }

// Get returns the value at p. A missing field reads as nil.
func (p Path) Get(a *Arena, r Record) (Value, bool) {
	if len(p.steps) == 1 && !p.steps[0].isIndex {
		return r.Get(p.steps[0].key)
	}
	v, ok := Map(r), false
	for _, s := range p.steps {
		if v, ok = s.get(a, v); !ok {
			break
		}
	}
	return v, ok
}

func (s step) get(a *Arena, v Value) (Value, bool) {
	if !s.isIndex {
		return v.Map(a).Get(s.key)
	}
	elements := v.Array(a)
	if i, ok := s.within(elements); ok {
		return elements[i], true
	}
	return Value{}, false
}

func (s step) within(elements []Value) (int, bool) {
	i := s.index
	if i < 0 {
		i += len(elements)
	}
	return i, 0 <= i && i < len(elements)
}

// Set stores v at p, provided that the array or object to hold it exists. It changes r's own fields only.
func (p Path) Set(a *Arena, r Record, v Value) Record { return rewrite(a, r, p.steps, &v) }

// Delete removes the value at p, if there is one. It changes r's own fields only.
func (p Path) Delete(a *Arena, r Record) Record { return rewrite(a, r, p.steps, nil) }

// rewrite sets the value at the end of steps, or removes it if v is nil.
func rewrite(a *Arena, r Record, steps []step, v *Value) Record {
	switch {
	case len(steps) == 0 || steps[0].isIndex:
	case len(steps) > 1:
		if i := r.Index(steps[0].key); i >= 0 {
			r[i].Value = rewriteCopy(a, r[i].Value, steps[1:], v)
		}
	case v == nil:
		return r.Delete(steps[0].key)
	default:
		return r.Set(a, steps[0].key, *v)
	}
	return r
}

func rewriteCopy(a *Arena, parent Value, steps []step, v *Value) Value {
	if parent.kind == KindMap {
		return Map(rewrite(a, parent.Map(a).Clone(a), steps, v))
	}
	elements := parent.Array(a)
	i, ok := steps[0].within(elements)
	if !ok || !steps[0].isIndex {
		return parent
	}
	elements = append(a.Values(len(elements)), elements...)
	switch {
	case len(steps) > 1:
		elements[i] = rewriteCopy(a, elements[i], steps[1:], v)
	case v == nil:
		elements = append(elements[:i], elements[i+1:]...)
	default:
		elements[i] = *v
	}
	return Array(elements)
}
