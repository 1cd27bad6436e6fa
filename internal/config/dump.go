package config

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

const mask = "xxxxxx"

// Secrets are known by their declaration, and also by the look of their name or value.
var (
	secretName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)passw|passphrase|secret|token|credential|jaas|authoriz|headers$|(shared|sec|api|access|license)_?key`)
	})
	secretInURL = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)()[^\s,"'/:]*:[^\s,"'/][^\s"'/]*(@)|(://)[^\s"']*(@)|([?&][\w-]*(?:token|key|secret|passw|sig)[\w-]*=)[^&\s"']*`)
	})
)

// LooksSecret reports whether a parameter's name suggests that its value must not be printed.
func LooksSecret(name string) bool { return secretName().MatchString(name) }

func maskURLs(text string) string {
	if !strings.ContainsAny(text, "@?") {
		return text
	}
	return secretInURL().ReplaceAllString(text, "${3}${5}"+mask+"${2}${4}")
}

func maskLine(line string, secret bool) string {
	words := strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || r == '=' || r == ':' }) // a properties file needs no blank
	if len(words) > 1 && (secret || secretName().MatchString(words[0])) {
		indent, _, _ := strings.Cut(line, words[0])
		return indent + words[0] + " " + mask
	}
	return maskURLs(line)
}

// Shown returns the value as it may be printed. That of an unknown parameter is masked: it may be a misspelt secret.
func (p *Param) Shown() string {
	if p.secret || !p.used || secretName().MatchString(p.Name) {
		return mask
	}
	return maskURLs(p.Value)
}

// Dump writes a decoded section in Fluentd's syntax, with secrets masked.
func (s *Section) Dump() string {
	var text strings.Builder
	s.write(&text, "", (*Param).Shown)
	return text.String()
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
