package fluent

import (
	"slices"
	"strings"

	"github.com/runnel-log/runnel/internal/config"
)

// kafkaBlanks unsets the parameters that common configurations fill from variables which may be absent.
// Taken at its word, an empty key would send everything to one partition.
func (s oldSection) kafkaBlanks() {
	for _, name := range []string{"default_partition_key", "default_message_key", "ack_timeout", "max_send_limit_bytes"} {
		if p := s.Param(name); p != nil && p.State == config.Set && p.Value == "" {
			p.State = config.Default
		}
	}
}

// kafkaFormat turns the output_data_type of the older Kafka outputs into a <format>.
func (s oldSection) kafkaFormat() {
	sub := s.delegated("format", "output_data_type")
	if sub == nil {
		return
	}
	if fields, ok := strings.CutPrefix(sub.Param("@type").Value, "attr:"); ok {
		for _, name := range []string{"time", "tag"} {
			if s.isTrue("output_include_" + name) {
				fields = name + "," + fields
			}
		}
		s.derive(sub, "output_data_type", "@type", "tsv")
		s.derive(sub, "output_data_type", "keys", fields)
		s.derive(sub, "output_data_type", "add_newline", "false")
	}
}

// kafkaParse turns the format of a Kafka input into a <parse>, unless it is one that the input reads by itself.
func (s oldSection) kafkaParse() {
	if p := s.Param("format"); p == nil || slices.Contains([]string{"json", "text", "ltsv", "msgpack"}, p.Value) {
		return
	}
	inner := s.Sections
	if sub := s.delegated("parse", "format"); sub != nil {
		s.parserType(sub)
		sub.Sections = slices.DeleteFunc(slices.Clone(inner), func(other *config.Section) bool { return other.Name == "topic" })
		s.Sections = slices.DeleteFunc(s.Sections, func(other *config.Section) bool { return slices.Contains(sub.Sections, other) })
	}
}

// delegated makes a section for the plugin that a parameter names, and offers it all the other parameters.
func (s oldSection) delegated(name, typeParam string) *config.Section {
	if p := s.Param(typeParam); p == nil || p.State != config.Set {
		return nil
	}
	sub := s.gather(name, typeParam+":@type")
	for _, p := range s.Params {
		if sub != nil && !strings.HasPrefix(p.Name, "@") && !slices.Contains([]string{"type", "id", "log_level"}, p.Name) {
			s.move(sub, p.Name, p.Name)
		}
	}
	return sub
}
