package genid

import (
	"crypto/sha1"
	"crypto/sha512"
	"encoding/base64"
	"regexp"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

// ids returns the decoded ids that a filter gives to n copies of a record.
func ids(t *testing.T, config, record string, n int) (ids []string) {
	b := event.NewBatch()
	b.Tag = "app"
	for range n {
		plugintest.Add(t, b, event.Time{Sec: 7, Nsec: 5}, record)
	}
	plugintest.MustBuild[plugin.Filter](t, plugin.KindFilter, config).Filter(nil, b)
	for i := range b.Events {
		v, _ := b.Events[i].Record().Get(event.NewKey("_hash"))
		id, err := base64.StdEncoding.DecodeString(v.String())
		if err != nil {
			t.Fatal(err)
		}
		ids = append(ids, string(id))
	}
	return ids
}

func TestRandomIDsAreDistinctUUIDs(t *testing.T) {
	uuid := regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)
	seen := map[string]bool{}
	for _, id := range ids(t, "@type elasticsearch_genid", `{}`, 1000) {
		if seen[id] || !uuid.MatchString(id) {
			t.Fatalf("%q is repeated or no UUID", id)
		}
		seen[id] = true
	}
}

func TestSeeds(t *testing.T) {
	const record = `{"b":[1,[2,null]],"a":1.0}`
	for config, seed := range map[string]string{
		"@type elasticsearch_genid\nrecord_keys b,absent,a":                                       "1_2___1.0",
		"@type opensearch_genid\nrecord_keys a\ninclude_tag_in_seed\ninclude_time_in_seed":        "app_7_1.0",
		"@type elasticsearch_genid\nuse_entire_record true":                                       "|a|1.0|b|[1, [2, nil]]",
		"@type opensearch_genid\nuse_entire_record true\nseparator :\ninclude_tag_in_seed true\n": "app:|b|[1, [2, nil]]|a|1.0",
	} {
		short, long := sha1.Sum([]byte(seed)), sha512.Sum512([]byte(seed))
		config += "\nuse_record_as_seed true"
		if ids(t, config, record, 2)[1] != string(short[:]) || ids(t, config+"\nhash_type sha512", record, 1)[0] != string(long[:]) {
			t.Errorf("%q does not hash %q", config, seed)
		}
	}
}

func TestSeedNeedsFields(t *testing.T) {
	if _, err := plugintest.Build[plugin.Filter](plugin.KindFilter, "@type elasticsearch_genid\nuse_record_as_seed true"); err == nil {
		t.Error("every event would get the same id")
	}
}

func TestAllocatesNothing(t *testing.T) {
	for _, config := range []string{"", "use_record_as_seed true\nuse_entire_record true"} {
		f := plugintest.MustBuild[plugin.Filter](t, plugin.KindFilter, "@type elasticsearch_genid\n"+config)
		b, record := event.NewBatch(), event.Record{{Key: event.NewKey("n"), Value: event.Int(1)}}
		if n := testing.AllocsPerRun(100, func() {
			b.Reset()
			b.Add(event.Time{}, record.Clone(b.Arena))
			f.Filter(nil, b)
		}); n > 0 {
			t.Errorf("%q: %v allocations", config, n)
		}
	}
}
