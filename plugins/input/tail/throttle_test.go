package tail

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

func buildInput(t *testing.T, params string) *input {
	return plugintest.MustBuild[*input](t, plugin.KindInput, "@type tail\ntag t\npath a\n"+params+plain)
}

func TestBytesAreLimitedEachSecond(t *testing.T) {
	limiter, now := buildInput(t, "read_bytes_limit_per_second 20000\n").newThrottle("a"), time.Now()
	if allowed, _ := limiter.Allow(now); allowed != 20000 {
		t.Errorf("allowed %d at first", allowed)
	}
	limiter.Spend(make([]byte, 20000))
	if allowed, wait := limiter.Allow(now.Add(time.Second / 4)); allowed != 0 || wait != 3*time.Second/4 {
		t.Errorf("allowed %d, or a wait of %v", allowed, wait)
	}
	if allowed, _ := limiter.Allow(now.Add(time.Second)); allowed != 20000 {
		t.Errorf("allowed %d a second later", allowed)
	}
}

const rules = `<group>
rate_period 1h
<rule>
  limit 7
</rule>
<rule>
  match {"namespace": "/shop/"}
  limit 100
</rule>
<rule>
  match {"namespace": "/shop/", "podname": "/WEB-.*/i"}
  limit 0
</rule>
</group>
`

func containerLog(pod, namespace string) string {
	return "/var/log/containers/" + pod + "_" + namespace + "_main-" + strings.Repeat("0", 64) + ".log"
}

func TestAFileBelongsToTheMostSpecificRule(t *testing.T) {
	group := buildInput(t, rules).Group
	for path, want := range map[string]int{
		containerLog("web-1", "shop"): 0, containerLog("db", "shop"): 100, containerLog("web-1", "shops"): 7, "/elsewhere.log": 7,
	} {
		if got, _ := group.groupOf(path); got.limit != want {
			t.Errorf("%s has the limit %d", path, got.limit)
		}
	}
}

func TestTheFilesOfAGroupShareItsLimit(t *testing.T) {
	in, now := buildInput(t, rules), time.Now()
	first, second := in.newThrottle(containerLog("a", "shop")), in.newThrottle(containerLog("b", "shop"))
	first.Allow(now)
	first.Spend(bytes.Repeat([]byte("line\n"), 50))
	if allowed, wait := first.Allow(now); allowed != 0 || wait != time.Hour {
		t.Errorf("after its half: allowed %d, or a wait of %v", allowed, wait)
	}
	second.Release()
	if allowed, _ := first.Allow(now); allowed == 0 {
		t.Error("a file that is alone in its group did not get the whole limit")
	}
}

func TestAThrottledFileIsReadOnePortionAtATime(t *testing.T) {
	r := newRig(t)
	const line, portion = "1234567\n", throttleStep / 8
	r.append("a.log", strings.Repeat(line, 3*portion))
	r.start(withPosFile + "read_from_head true\n" + rules + plain)
	r.Await(portion)
	r.Stop()
	r.expectPosFile(r.entry("a.log", throttleStep))

	r.start(withPosFile + strings.Replace(rules, "1h", "0.01", 1) + plain)
	r.Await(3 * portion)
}
