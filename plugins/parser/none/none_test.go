package none

import (
	"testing"

	"github.com/runnel-log/runnel/plugin/parsing/parsingtest"
)

func TestKeepsTheWholeText(t *testing.T) {
	parsingtest.Check(t, parsingtest.New(t, "@type none"), map[string]string{"  a\tb  ": `{"message":"  a\tb  "}`, "": `{"message":""}`})
	parsingtest.Check(t, parsingtest.New(t, "@type none\nmessage_key log\nestimate_current_event false"),
		map[string]string{"{}": `timeless {"log":"{}"}`})
}

func TestAllocatesNothing(t *testing.T) {
	parsingtest.CheckNoAllocation(t, parsingtest.New(t, "@type none"), "a line")
}
