package avro

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/runnel-log/runnel/event"
)

// A Schema knows where its values end. It does not decode them.
type Schema struct {
	root      *shape
	canonical []byte
}

// A shape is a type, reduced to how its values are laid out.
type shape struct {
	layout layout
	size   int64    // of a fixed one
	parts  []*shape // a record's fields, a union's branches, or the items of an array or a map
}

type layout uint8

const (
	layoutFixed layout = iota
	layoutVarint
	layoutBytes
	layoutRecord
	layoutUnion
	layoutArray
	layoutMap
)

var errBadSchema = errors.New("the Avro schema is not valid")

// ParseSchema reads a schema's JSON.
func ParseSchema(text string) (*Schema, error) {
	var tree any
	if err := json.Unmarshal([]byte(text), &tree); err != nil {
		return nil, fmt.Errorf("%w: %w", errBadSchema, err)
	}
	p := schemaParser{named: map[string]*shape{}}
	root := p.parse(tree, "")
	return &Schema{root, p.canonical}, p.err
}

// Fingerprint returns the CRC-64-AVRO of the schema's canonical form.
func (s *Schema) Fingerprint() []byte {
	const empty = 0xc15d213aa4d7a795
	sum := uint64(empty)
	for _, c := range s.canonical {
		sum ^= uint64(c)
		for range 8 {
			sum = sum>>1 ^ empty&-(sum&1)
		}
	}
	return binary.LittleEndian.AppendUint64(nil, sum)
}

// A schemaParser builds the shapes, and writes the canonical form as it goes.
type schemaParser struct {
	named     map[string]*shape
	canonical []byte
	err       error
}

func (p *schemaParser) write(format string, args ...any) {
	p.canonical = fmt.Appendf(p.canonical, format, args...)
	if len(p.canonical) > 4*maxFileHeader {
		p.canonical, p.err = nil, fmt.Errorf("%w: the schema's full names are too long", ErrTooLarge)
	}
}

func (p *schemaParser) parse(node any, namespace string) *shape {
	if p.err != nil {
		return nil
	}
	switch node := node.(type) {
	case string:
		return p.lookUp(node, namespace)
	case []any:
		union := &shape{layout: layoutUnion}
		p.list(node, func(branch any) { union.parts = append(union.parts, p.parse(branch, namespace)) })
		return union
	case map[string]any:
		return p.complex(node, namespace)
	}
	p.err = errBadSchema
	return nil
}

func (p *schemaParser) list(items any, each func(any)) {
	all, ok := items.([]any)
	if !ok {
		p.err = errBadSchema
	}
	p.write("[")
	for i, item := range all {
		if i > 0 {
			p.write(",")
		}
		each(item)
	}
	p.write("]")
}

func (p *schemaParser) lookUp(name, namespace string) (s *shape) {
	switch name {
	case "null":
		s = &shape{}
	case "boolean":
		s = &shape{size: 1}
	case "float":
		s = &shape{size: 4}
	case "double":
		s = &shape{size: 8}
	case "int", "long":
		s = &shape{layout: layoutVarint}
	case "bytes", "string":
		s = &shape{layout: layoutBytes}
	default:
		if full := fullName(name, namespace); p.named[full] != nil {
			name = full
		}
		s = p.named[name]
		if s == nil {
			p.err = fmt.Errorf("%w: the type %.40q is not defined", errBadSchema, name)
		}
	}
	p.write(`"%s"`, name)
	return s
}

func fullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func (p *schemaParser) complex(node map[string]any, namespace string) *shape {
	s := new(shape)
	switch kind, _ := node["type"].(string); kind {
	case "array":
		p.write(`{"type":"array","items":`)
		*s = shape{layout: layoutArray, parts: []*shape{p.parse(node["items"], namespace)}}
	case "map":
		p.write(`{"type":"map","values":`)
		*s = shape{layout: layoutMap, parts: []*shape{p.parse(node["values"], namespace)}}
	case "record", "error", "enum", "fixed":
		name, _ := node["name"].(string)
		if own, given := node["namespace"].(string); given {
			namespace = own
		}
		name = fullName(name, namespace)
		p.named[name] = s
		p.write(`{"name":"%s","type":"%s",`, name, strings.Replace(kind, "error", "record", 1))
		p.define(s, kind, node, name[:max(strings.LastIndexByte(name, '.'), 0)])
	default:
		return p.parse(node["type"], namespace)
	}
	p.write("}")
	return s
}

func (p *schemaParser) define(s *shape, kind string, node map[string]any, namespace string) {
	switch kind {
	case "fixed":
		size, _ := node["size"].(float64)
		s.size = int64(size)
		p.write(`"size":%d`, s.size)
	case "enum":
		s.layout = layoutVarint
		p.write(`"symbols":`)
		p.list(node["symbols"], func(symbol any) { p.write(`"%s"`, symbol) })
	default:
		s.layout = layoutRecord
		p.write(`"fields":`)
		p.list(node["fields"], func(item any) {
			field, _ := item.(map[string]any)
			p.write(`{"name":"%s","type":`, field["name"])
			s.parts = append(s.parts, p.parse(field["type"], namespace))
			p.write("}")
		})
	}
}

// Split calls each with every one of the count values that make up block.
func (s *Schema) Split(block []byte, count int64, each func(value []byte)) error {
	// Values of no size cost a file nothing, however many it claims.
	const stepsPerByte, spareSteps = 16, 1 << 20
	w := walker{decoder{data: block}, stepsPerByte*len(block) + spareSteps}
	for ; count > 0 && w.err == nil; count-- {
		start := w.data
		w.skip(s.root, 0)
		if w.err == nil {
			each(start[:len(start)-len(w.data)])
		}
	}
	if len(w.data) > 0 {
		return fmt.Errorf("%w: a block is longer than its values", ErrMalformed)
	}
	return w.err
}

type walker struct {
	decoder
	steps int
}

func (w *walker) skip(s *shape, depth int) {
	w.steps--
	if w.steps < 0 || depth > event.MaxDepth {
		w.fail(fmt.Errorf("%w: the values are too many for their size, or nested more than %d deep", ErrTooLarge, event.MaxDepth))
	}
	switch s.layout {
	case layoutFixed:
		w.fixed(s.size)
	case layoutVarint:
		w.long()
	case layoutBytes:
		w.bytes()
	case layoutRecord:
		for i := 0; i < len(s.parts) && w.err == nil; i++ {
			w.skip(s.parts[i], depth+1)
		}
	case layoutUnion:
		if branch := w.choice(int64(len(s.parts))); w.err == nil {
			w.skip(s.parts[branch], depth+1)
		}
	case layoutArray, layoutMap:
		for range w.items {
			if s.layout == layoutMap {
				w.bytes()
			}
			w.skip(s.parts[0], depth+1)
		}
	}
}
