// Package kubernetesmetadata adds the metadata of pods and namespaces to the logs of containers.
package kubernetesmetadata

import (
	"errors"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin"
)

func init() {
	plugin.RegisterFilter("kubernetes_metadata", "Adds the names, labels and annotations of a container's pod and namespace, from the Kubernetes API.", New)
}

// Config is the filter's parameters.
type Config struct {
	TagPattern    *string `param:"tag_to_kubernetes_name_regexp" doc:"A pattern without slashes that finds namespace, pod_name, container_name, and docker_id or pod_uuid, in the tag. The default knows the paths under /var/log/containers and /var/log/pods."`
	LookupByField bool    `param:"lookup_from_k8s_field" default:"true" doc:"Go by the record's kubernetes and docker fields, where they name a container, instead of the tag."`

	AnnotationMatch     []string `param:"annotation_match" doc:"Patterns for the names of the annotations to add. The default is none."`
	SkipLabels          bool     `param:"skip_labels" doc:"Leave out labels and namespace_labels."`
	SkipPodLabels       bool     `param:"skip_pod_labels" doc:"Leave out labels."`
	SkipNamespaceLabels bool     `param:"skip_namespace_labels" doc:"Leave out namespace_labels."`
	SkipContainer       bool     `param:"skip_container_metadata" doc:"Leave out container_image and container_image_id."`
	SkipMasterURL       bool     `param:"skip_master_url" doc:"Leave out master_url."`
	SkipNamespace       bool     `param:"skip_namespace_metadata" doc:"Add nothing of the namespace but its name, and do not ask for namespaces."`
	IncludeOwners       bool     `param:"include_ownerrefs_metadata" doc:"Add ownerrefs: the kind and name of what owns the pod."`

	DeDot          bool   `param:"de_dot" doc:"Replace the dots in the names of labels and annotations, which Elasticsearch would take for nesting. The gem had this until version 3."`
	DotSeparator   string `param:"de_dot_separator" default:"_" doc:"What stands for a dot."`
	DeSlash        bool   `param:"de_slash" doc:"Replace the slashes in those names."`
	SlashSeparator string `param:"de_slash_separator" default:"__" doc:"What stands for a slash."`

	AllowOrphans bool   `param:"allow_orphans" default:"true" doc:"Move an event whose pod and namespace do not exist into the namespace for orphans."`
	OrphanName   string `param:"orphaned_namespace_name" default:".orphaned" doc:"The namespace_name of orphans."`
	OrphanID     string `param:"orphaned_namespace_id" default:"orphaned" doc:"The namespace_id of orphans."`

	Server

	CacheSize    int  `param:"cache_size" default:"1000" doc:"How many pods, and how many namespaces, are remembered. Those unused for longest make room."`
	CacheTTL     int  `param:"cache_ttl" default:"3600" doc:"The seconds after which the server is asked again about something that the watch has not reported. Below 0, it never is."`
	Watch        bool `param:"watch" default:"true" doc:"Follow the changes to namespaces, and to the pods of the node that the variable K8S_NODE_NAME names."`
	RetryWait    int  `param:"watch_retry_interval" default:"1" doc:"The seconds before a failed watch is first tried again."`
	RetryBackoff int  `param:"watch_retry_exponential_backoff_base" default:"2" doc:"What each pause is multiplied by, up to 30 seconds."`

	_ plugin.Unneeded    `param:"watch_retry_max_times" doc:"A watch is tried again for ever."`
	_ plugin.Unneeded    `param:"stats_interval" doc:"The cache's figures are among the plugin's metrics, not in the log."`
	_ plugin.Unneeded    `param:"ignore_nil" doc:"The cache holds no nil."`
	_ plugin.Unsupported `param:"test_api_adapter" doc:"It names Ruby code. Point kubernetes_url at a mock server instead."`

	tagPattern  *regex.Regexp
	annotations []*regex.Regexp
	respell     *strings.Replacer // for the names of labels and annotations
}

// Server is the parameters that lead to the API server.
type Server struct {
	URL         *string `param:"kubernetes_url" doc:"The API server. The default comes from KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT. Without one, only what the tag says is added."`
	APIVersion  string  `param:"apiVersion" default:"v1" doc:"The version of the API."`
	SecretDir   string  `param:"secret_dir" default:"/var/run/secrets/kubernetes.io/serviceaccount" doc:"The folder whose ca.crt and token are the defaults of ca_file and bearer_token_file."`
	CAFile      string  `param:"ca_file" doc:"The authorities to trust."`
	TokenFile   string  `param:"bearer_token_file" doc:"A file with the token to send. It is read for each request, so it may be replaced."`
	ClientCert  string  `param:"client_cert" doc:"A certificate to present."`
	ClientKey   string  `param:"client_key" doc:"The key of client_cert."`
	Verify      bool    `param:"verify_ssl" default:"true" doc:"Verify the server's certificate."`
	OpenTimeout int     `param:"open_timeout" default:"3" doc:"The seconds that connecting may take."`
	ReadTimeout int     `param:"read_timeout" default:"10" doc:"The seconds that an answer may take. Events wait for at most 5 of them."`

	_ plugin.Unneeded `param:"ssl_partial_chain" doc:"Every certificate in ca_file is trusted, whether or not it is a root."`

	address  *url.URL // nil if there is no server
	shownURL string
}

// Prepare finds the server's address.
func (s *Server) Prepare(plugin.Env) error {
	if s.URL != nil {
		s.shownURL = *s.URL
	} else if host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"); host != "" && port != "" {
		s.shownURL = "https://" + net.JoinHostPort(host, port) + "/api"
	}
	if s.shownURL == "" {
		return nil
	}
	address, err := url.Parse(s.shownURL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return plugin.Invalid("kubernetes_url", "must be a URL such as https://10.96.0.1:443/api")
	}
	if address.User != nil {
		shown := *address
		shown.User = nil
		s.shownURL = shown.String()
	}
	s.address = address
	return nil
}

// The kubelet names a log pods/NAMESPACE_POD_UID/CONTAINER/N.log, and links to it as
// containers/POD_NAMESPACE_CONTAINER-ID.log. In a tag, the slashes have become dots.
const (
	podName    = `(?<pod_name>[a-z0-9][-a-z0-9.]*)`
	defaultTag = `var\.log\.(?:pods\.(?<namespace>[^_]+)_` + podName + `_(?<pod_uuid>[-a-z0-9]*)\.(?<container_name>.+)\..*` +
		`|containers\.` + podName + `_(?<namespace>[^_]+)_(?<container_name>.+)-(?<docker_id>[a-z0-9]{64}))\.log$`
)

// Prepare compiles the patterns.
func (c *Config) Prepare(plugin.Env) error {
	errs := []error{c.compileTagPattern()}
	for _, source := range c.AnnotationMatch {
		pattern, err := regex.Compile(source, 0)
		if err != nil {
			errs = append(errs, &plugin.ParamError{Param: "annotation_match", Err: err})
		}
		c.annotations = append(c.annotations, pattern)
	}
	var replacements []string
	if c.DeDot {
		replacements = append(replacements, ".", c.DotSeparator)
	}
	if c.DeSlash {
		replacements = append(replacements, "/", c.SlashSeparator)
	}
	c.respell = strings.NewReplacer(replacements...)
	if c.CacheSize < 1 {
		errs = append(errs, plugin.Invalid("cache_size", "must be at least 1"))
	}
	return errors.Join(errs...)
}

func (c *Config) compileTagPattern() (err error) {
	const param = "tag_to_kubernetes_name_regexp"
	source := defaultTag
	if c.TagPattern != nil {
		source = *c.TagPattern
	}
	if c.tagPattern, err = regex.Compile(source, 0); err != nil {
		return &plugin.ParamError{Param: param, Err: err}
	}
	for _, group := range []string{"namespace", "pod_name", "container_name"} {
		if !slices.Contains(c.tagPattern.Names(), group) {
			return plugin.Invalid(param, "needs a group named %s", group)
		}
	}
	return nil
}
