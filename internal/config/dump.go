package config

import (
	"fmt"
	"strings"
)

// Dump writes a decoded section in Fluentd's syntax, with secrets masked.
func (s *Section) Dump() string {
	var text strings.Builder
	s.asWritten().write(&text, "", (*Param).Shown)
	return text.String()
}

// asWritten returns s without the subsections that hold only what its own parameters say.
func (s *Section) asWritten() *Section {
	written := *s
	written.Sections = nil
	for _, sub := range s.Sections {
		if !sub.isTranslatedFrom(s) || len(sub.Sections) > 0 {
			written.Sections = append(written.Sections, sub.asWritten())
		}
	}
	return &written
}

// Fingerprint returns text that is equal for sections that mean the same. It holds their secrets.
func (s *Section) Fingerprint() string {
	var text strings.Builder
	s.write(&text, "", func(p *Param) string { return fmt.Sprintf("%d%q", p.State, p.Value) })
	return text.String()
}

func (s *Section) write(text *strings.Builder, indent string, value func(*Param) string) {
	text.WriteString(indent + s.String() + "\n")
	for _, p := range s.Params {
		if p.Origin == nil {
			text.WriteString(indent + "  " + strings.TrimSpace(p.Name+" "+value(p)) + "\n")
		}
	}
	for _, sub := range s.Sections {
		sub.write(text, indent+"  ", value)
	}
	text.WriteString(indent + "</" + s.Name + ">\n")
}
