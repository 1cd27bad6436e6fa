//go:build servers && linux

package servers

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
)

func TestFlumeElasticsearchSink(t *testing.T) {
	const classes = "org.apache.flume.sink.elasticsearch."
	search, dir := sharedOpenSearch(t, 2), t.TempDir()
	// The object cannot go into the field that the first line has made text, and must fail alone.
	texts := writeFile(t, dir, "texts.log", "first\n{\"conflict\":1}\n\"quoted\" {\n")
	objects := writeFile(t, dir, "objects.log", "{\"level\":\"info\",\"n\":[1,2]}\n")
	source := func(log string) string {
		return fmt.Sprintf("type=TAILDIR filegroups=f filegroups.f=%s positionFile=%[1]s.json headers.f.host=Web1 headers.f.timestamp=1700000000123", log)
	}
	sink := fmt.Sprintf("type=elasticsearch hostNames=127.0.0.1:%d clusterName=any indexType=t ttl=5d ", search.port)
	var agent agentFile
	agent.flow("texts", source(texts), roomyChannel, sink+"indexName=flume-%{host}")
	agent.flow("objects", source(objects), roomyChannel,
		sink+"indexName=flume-simple serializer="+classes+"ElasticSearchDynamicSerializer indexNameBuilder="+classes+"SimpleIndexNameBuilder")
	runnel := collector{process: startRunnelAsFlume(t, dir, agent.String())}

	var got []string
	for _, d := range search.awaitDocuments(t, "flume-*", 3) {
		text, err := json.Marshal(d.Source)
		must(t, err)
		got = append(got, d.Index+" "+string(text))
	}
	const logstash = `flume-web1-2023-11-14 {"@fields":{"host":"Web1","timestamp":"1700000000123"},"@message":%s,"@source_host":"Web1","@timestamp":"2023-11-14T22:13:20.123Z"}`
	want := []string{
		`flume-simple {"body":{"level":"info","n":[1,2]},"host":"Web1","timestamp":"1700000000123"}`,
		fmt.Sprintf(logstash, `"\"quoted\" {"`), fmt.Sprintf(logstash, `"first"`),
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	runnel.awaitLog(t, "mapper_parsing_exception")
}
