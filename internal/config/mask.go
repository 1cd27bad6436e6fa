package config

import "strings"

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
		if (p.secret || secretName().MatchString(p.Name)) && len(p.Value) >= shortestSecret {
			text = strings.ReplaceAll(text, p.Value, mask)
		}
	}
	for _, sub := range s.Sections {
		text = sub.maskValues(text)
	}
	return text
}
