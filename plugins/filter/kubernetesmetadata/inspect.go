package kubernetesmetadata

import (
	"os"

	"github.com/runnel-log/runnel/plugin"
)

// Measures implements [plugin.Measurer].
func (f *filter) Measures() []plugin.Measure {
	return []plugin.Measure{
		{Name: "pod_cache_size", Value: int64(f.pods.len())},
		{Name: "namespace_cache_size", Value: int64(f.namespaces.len())},
		{Name: "api_lookups", Value: f.pods.requests.Load() + f.namespaces.requests.Load()},
		{Name: "api_failures", Value: f.pods.failures.Load() + f.namespaces.failures.Load()},
	}
}

// Troubles implements [plugin.Troubled].
func (f *filter) Troubles() (troubles []plugin.Trouble) {
	for _, r := range []*resource{f.pods, f.namespaces} {
		r.mu.Lock()
		if r.failure != nil {
			troubles = append(troubles, plugin.Trouble{Text: "the API server cannot be asked for " + r.kind + ": " + r.failure.Error()})
		}
		r.mu.Unlock()
	}
	return troubles
}

// Audit implements [plugin.Auditor].
func (f *filter) Audit() (findings []plugin.Finding) {
	for _, file := range []plugin.Pair{
		{Name: "ca_file", Value: f.CAFile}, {Name: "bearer_token_file", Value: f.TokenFile},
		{Name: "client_cert", Value: f.ClientCert}, {Name: "client_key", Value: f.ClientKey},
	} {
		if file.Value == "" {
			continue
		}
		if _, err := os.ReadFile(file.Value); err != nil {
			findings = append(findings, plugin.Unreadable(file.Name, err))
		}
	}
	return findings
}

// Rehearse implements [plugin.Rehearser]. With no server to ask, events get what their tags say.
func (*filter) Rehearse() (func(plugin.Emitter), error) { return nil, nil }
