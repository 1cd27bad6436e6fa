//go:build servers && linux

package servers

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"
)

func TestEveryEventIsIndexedOrADeadLetterThroughAnOpenSearchCrash(t *testing.T) {
	const events, badEvery = 6000, 50
	search := sharedOpenSearch(t, 2)
	must(t, search.call(http.MethodPut, "/orders", `{"mappings":{"properties":{"amount":{"type":"long"}}}}`, nil))
	log, err := os.Create(t.TempDir() + "/orders.log")
	must(t, err)
	defer log.Close()
	config := func(index string) string {
		return fmt.Sprintf(`
<source>
  @type tail
  path %s
  pos_file orders.pos
  read_from_head true
  tag orders
  <parse>
    @type json
  </parse>
</source>
<match orders>
  @type elasticsearch
  host 127.0.0.1
  port %d
  index_name %s
  id_key id
  <buffer>
    flush_interval 0.05
    retry_max_interval 1
  </buffer>
</match>`, log.Name(), search.port, index)
	}
	runnel := startRunnel(t, config("orders"))
	produce := func(from, to int) {
		for id := from; id < to; id++ {
			amount := fmt.Sprint(id)
			if id%badEvery == 0 {
				amount = `"plenty"`
				time.Sleep(10 * time.Millisecond) // spreads the events over many requests
			}
			if _, err := fmt.Fprintf(log, `{"id":"%d","amount":%s}`+"\n", id, amount); err != nil {
				t.Error(err)
			}
		}
	}

	produce(0, events/6)
	search.awaitDocuments(t, "orders", 1)
	produced := make(chan struct{})
	go func() {
		defer close(produced)
		produce(events/3, 5*events/6)
	}()
	produce(events/6, events/3)
	search.kill()
	<-produced
	runnel.awaitLog(t, "connection refused")
	search.start(t)
	produce(5*events/6, events)

	const bad = events / badEvery
	fates := map[string]int{}
	for _, d := range search.awaitDocuments(t, "orders", events-bad) {
		fates[d.ID]++
	}
	runnel.stop(t)
	for line := range strings.Lines(output(t, runnel.command(t, "dead-letters", "show", "--json"))) {
		var letter struct {
			Tag, Reason string
			Record      map[string]any
		}
		must(t, json.Unmarshal([]byte(line), &letter))
		if letter.Tag != "orders" || letter.Record["amount"] != "plenty" || !strings.Contains(letter.Reason, "mapper_parsing_exception") {
			t.Fatalf("unexpected dead letter: %s", line)
		}
		fates[fmt.Sprint(letter.Record["id"])]++
	}
	for id := range events {
		if n := fates[fmt.Sprint(id)]; n != 1 {
			t.Fatalf("event %d is in the index and the dead letters %d times", id, n)
		}
	}

	// An index that starts with these documents takes their amount as text.
	writeFile(t, runnel.dir, "fluent.conf", config("odd-orders"))
	output(t, runnel.command(t, "dead-letters", "replay"))
	if replayed := search.awaitDocuments(t, "odd-orders", bad); len(replayed) != bad {
		t.Errorf("%d documents were replayed, not %d", len(replayed), bad)
	}
}
