package config

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

const mask = "xxxxxx"

// Secrets are known by their declaration, and also by the look of their name or value.
var (
	secretName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)passw|passphrase|_pass$|secret|token|credential|jaas|authoriz|headers$|(shared|sec|api|access|license)_?key`)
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

// conceal notes that the line at p holds a secret, so that no problem shows it.
func (p Pos) conceal() {
	if p.File == nil {
		return
	}
	if p.File.secretLines == nil {
		p.File.secretLines = map[int]bool{}
	}
	p.File.secretLines[p.Line] = true
}

// hideIfSecret keeps p from being printed, with any older spelling that it was made from, if its field is a secret.
func (p *Param) hideIfSecret(f Field) {
	for ; f.Secret && p != nil; p = p.Origin {
		p.secret = true
		p.Pos.conceal()
	}
}

// shownLine returns the line at p. Of one with a secret, only the first word is left.
func (p Pos) shownLine() string {
	line := p.File.line(p.Line)
	words := strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || r == '=' || r == ':' }) // a properties file needs no blank
	if len(words) > 1 && (p.File.secretLines[p.Line] || LooksSecret(words[0])) {
		indent, _, _ := strings.Cut(line, words[0])
		return indent + words[0] + " " + mask
	}
	return maskURLs(line)
}

func (p *Param) isSecret() bool { return p.secret || LooksSecret(p.Name) }

// Shown returns the value as it may be printed. That of an unknown parameter is masked: it may be a misspelt secret.
func (p *Param) Shown() string {
	if p.isSecret() || !p.used {
		return mask
	}
	return maskURLs(p.Value)
}

// shortestSecret keeps a value such as "1" from blotting out the text around it.
const shortestSecret = 4

// Mask hides, in a message about the section's plugin, the section's secrets and the credentials in URLs.
// The section may be nil.
func (s *Section) Mask(text string) string { return maskURLs(s.maskValues(text)) }

func (s *Section) maskValues(text string) string {
	if s == nil {
		return text
	}
	for _, p := range s.Params {
		if p.isSecret() && len(p.Value) >= shortestSecret {
			text = strings.ReplaceAll(text, p.Value, mask)
		}
	}
	for _, sub := range s.Sections {
		text = sub.maskValues(text)
	}
	return text
}
