package receiver

import (
	"cmp"
)

// Tags implements [plugin.Tagger].
func (r *Receiver) Tags() []string { return []string{r.Rules.Prefix + cmp.Or(r.Rules.Tag, "**")} }
