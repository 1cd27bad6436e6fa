package fluent

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/lib/suggest"
)

// maxYAMLNodes bounds what aliases can expand to.
const maxYAMLNodes = 1 << 20

// A yamlNode is a node with the file that it stands in.
type yamlNode struct {
	*yaml.Node
	file  *config.File
	depth int
}

func (n yamlNode) pos() config.Pos { return config.Pos{File: n.file, Line: n.Line, Column: n.Column} }

func (n yamlNode) child(node *yaml.Node) yamlNode { return yamlNode{node, n.file, n.depth + 1} }

// typed returns the value of a scalar that is not text. Fluentd reads YAML 1.1, in which yes, no, on and off are booleans.
func (n yamlNode) typed() *event.Value {
	var decoded any
	if n.Tag == "!!str" && n.Style == 0 {
		on, isBool := map[string]bool{"yes": true, "on": true, "no": false, "off": false}[strings.ToLower(n.Value)]
		if !isBool {
			return nil
		}
		decoded = on
	} else if !strings.HasPrefix(n.Tag, "!!") || n.Decode(&decoded) != nil {
		return nil
	}
	switch v := decoded.(type) {
	case nil:
		return new(event.Value)
	case bool:
		return new(event.Bool(v))
	case int:
		return new(event.Int(int64(v)))
	case float64:
		return new(event.Float(v))
	}
	return nil
}

type yamlPair struct{ key, value yamlNode }

type yamlParser struct {
	*Reader
	nodes int
}

func (r *Reader) parseYAML(root *config.Section, file *config.File) {
	p := yamlParser{Reader: r}
	for _, document := range p.document(file, 0) {
		for _, pair := range p.pairs(document) {
			switch pair.key.Value {
			case "system":
				root.Sections = append(root.Sections, p.section(pair))
			case "config":
				p.directives(root, pair.value)
			default:
				r.Report.Warnf(pair.key.pos(), suggest.Hint(pair.key.Value, []string{"system", "config"}), "%q has no meaning at the top of the file", pair.key.Value)
			}
		}
	}
}

func (p *yamlParser) document(file *config.File, depth int) []yamlNode {
	var first, second yaml.Node
	documents := yaml.NewDecoder(strings.NewReader(file.Text))
	if err := documents.Decode(&first); err != nil && !errors.Is(err, io.EOF) {
		p.reportSyntax(file, err)
	}
	if len(first.Content) == 0 {
		return nil
	}
	if documents.Decode(&second) == nil && second.Content[0].Tag != "!!null" {
		p.Report.Warnf(yamlNode{&second, file, depth}.pos(), "join them, or use !include", "only the first YAML document of a file is read, as in Fluentd")
	}
	return p.resolve(yamlNode{first.Content[0], file, depth})
}

// reportSyntax takes the line's number out of the YAML library's message.
func (p *yamlParser) reportSyntax(file *config.File, err error) {
	pos, cause := file.At(0), strings.TrimPrefix(err.Error(), "yaml: ")
	if place, rest, ok := strings.Cut(cause, ": "); ok && strings.HasPrefix(place, "line ") {
		pos.Line, _ = strconv.Atoi(place[len("line "):])
		cause = rest
	}
	p.Report.Errorf(pos, "", "invalid YAML: %s", cause)
}

// resolve follows aliases and includes. An include may name any number of files.
func (p *yamlParser) resolve(n yamlNode) (nodes []yamlNode) {
	p.nodes++
	switch {
	case p.nodes > maxYAMLNodes || n.depth > maxNesting:
		if p.nodes <= maxYAMLNodes+1 {
			p.Report.Errorf(n.pos(), "look for an alias or include that leads to itself", "the file is nested too deeply or expands too far")
		}
		p.nodes = maxYAMLNodes + 2
	case n.Kind == yaml.AliasNode:
		return p.resolve(n.child(n.Alias))
	case n.Tag == "!include":
		for _, name := range p.expand(n.Value, filepath.Dir(n.file.Name), n.pos()) {
			p.within(name, n.pos(), func(file *config.File) { nodes = append(nodes, p.document(file, n.depth+1)...) })
		}
	default:
		nodes = []yamlNode{n}
	}
	return nodes
}

// items lists the members of a sequence, and of the sequences within it. Any other node is its own list.
func (p *yamlParser) items(n yamlNode) (items []yamlNode) {
	for _, n := range p.resolve(n) {
		if n.Kind != yaml.SequenceNode {
			items = append(items, n)
			continue
		}
		for _, member := range n.Content {
			items = append(items, p.items(n.child(member))...)
		}
	}
	return items
}

// pairs lists the members of a mapping, or of each mapping in a sequence.
func (p *yamlParser) pairs(n yamlNode) (pairs []yamlPair) {
	for _, n := range p.items(n) {
		pairs = append(pairs, p.members(n)...)
	}
	return pairs
}

// members lists the keys of one mapping as Ruby reads them: a later value takes the
// place of an earlier one, whichever of them << has merged in.
func (p *yamlParser) members(n yamlNode) (pairs []yamlPair) {
	if n.Kind != yaml.MappingNode && n.Tag != "!!null" {
		p.Report.Errorf(n.pos(), "", "expected keys with values here")
		return nil
	}
	places, written := map[string]int{}, map[string]bool{}
	for member := range slices.Chunk(n.Content, 2) {
		key, value := n.child(member[0]), n.child(member[1])
		given := []yamlPair{{key, value}}
		if key.Value == "<<" {
			given = p.merged(value)
		} else if written[key.Value] {
			p.Report.Warnf(key.pos(), "write several sections as a list under one key", "%q is given twice, and only the last counts", key.Value)
		}
		written[key.Value] = true
		for _, pair := range given {
			if i, ok := places[pair.key.Value]; ok {
				pairs[i] = pair
				continue
			}
			places[pair.key.Value] = len(pairs)
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

// merged lists what << brings in. Of several mappings the first wins, so its members come last.
func (p *yamlParser) merged(n yamlNode) (pairs []yamlPair) {
	for _, mapping := range slices.Backward(p.items(n)) {
		pairs = append(pairs, p.members(mapping)...)
	}
	return pairs
}

func (p *yamlParser) directives(parent *config.Section, list yamlNode) {
	for _, pair := range p.pairs(list) {
		parent.Sections = append(parent.Sections, p.section(pair))
	}
}

func (p *yamlParser) section(of yamlPair) *config.Section {
	s := &config.Section{Name: of.key.Value, Pos: of.key.pos()}
	for _, pair := range p.pairs(of.value) {
		switch name := pair.key.Value; {
		case name == "$arg", name == "$tag", name == "$name":
			s.Arg = p.argument(pair)
		case name == "config" && (s.Name == "label" || s.Name == "worker"):
			p.directives(s, pair.value)
		default:
			p.member(s, pair)
		}
	}
	return s
}

func (p *yamlParser) argument(pair yamlPair) string {
	var words []string
	for _, item := range p.items(pair.value) {
		word, _ := p.scalar(item)
		words = append(words, word)
	}
	if pair.key.Value == "$tag" && len(words) > 1 {
		return "{" + strings.Join(words, ",") + "}"
	}
	return strings.Join(words, ",")
}

func (p *yamlParser) member(s *config.Section, pair yamlPair) {
	param := &config.Param{Name: pair.key.Value, Pos: pair.key.pos()}
	if name, ok := strings.CutPrefix(param.Name, "$"); ok && slices.Contains(reserved, "@"+name) {
		param.Name = "@" + name
	}
	for _, value := range p.resolve(pair.value) {
		items := p.items(value)
		switch {
		case value.Tag != "!fluent/json" && len(items) > 0 && items[0].Kind == yaml.MappingNode:
			for _, item := range items {
				s.Sections = append(s.Sections, p.section(yamlPair{pair.key, item}))
			}
			continue
		case value.Kind == yaml.ScalarNode:
			param.Value, param.State = p.scalar(value)
			param.Typed = value.typed()
		default:
			a := new(event.Arena)
			param.Value = string(p.value(a, value).AppendJSON(nil, a))
		}
		s.Put(param)
	}
}

func (p *yamlParser) scalar(n yamlNode) (string, config.State) {
	switch typed := n.typed(); {
	case n.Tag == "!!null":
		return "", config.Default
	case typed != nil && typed.Kind() == event.KindBool:
		return strconv.FormatBool(typed.Truthy()), config.Set
	case n.Tag != "!fluent/s":
		return n.Value, config.Set
	}
	// The text is that of a double-quoted string. Its problems are reported at the node.
	reader := Reader{Report: new(config.Report), Scope: p.Scope}
	file := &config.File{Text: n.Value + `"`}
	text, state := (&parser{Reader: &reader, file: file, text: file.Text, known: file.At(0)}).doubleQuoted()
	for _, problem := range reader.Report.Problems {
		problem.Pos, state = n.pos(), config.Broken
		p.Report.Add(problem)
	}
	return text, state
}

func (p *yamlParser) value(a *event.Arena, n yamlNode) event.Value {
	resolved := p.resolve(n)
	if len(resolved) == 0 {
		return event.Value{}
	}
	n = resolved[0]
	switch n.Kind {
	case yaml.MappingNode:
		var r event.Record
		for _, pair := range p.pairs(n) {
			r = r.Set(a, event.NewKey(pair.key.Value), p.value(a, pair.value))
		}
		return event.Map(r)
	case yaml.SequenceNode:
		var elements []event.Value
		for _, member := range n.Content {
			elements = append(elements, p.value(a, n.child(member)))
		}
		return event.Array(elements)
	}
	if typed := n.typed(); typed != nil {
		return *typed
	}
	text, state := p.scalar(n)
	if state != config.Set {
		return event.Value{}
	}
	return event.String(text)
}
