package main

import (
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"path/filepath"

	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// imageUser owns nothing on a host.
const imageUser = 65532

type object = map[string]any

// image writes an OCI image of one layer, as a tar that Docker, Podman and containerd all load.
func (r *release) image(t target) error {
	layer, err := r.tar(r.imageFiles(t))
	if err != nil {
		return err
	}
	const mediaType = "application/vnd.oci.image."
	var files []entry
	add := func(kind string, content []byte) (descriptor object, path string) {
		sum := fmt.Sprintf("%x", sha256.Sum256(content))
		files = append(files, entry{name: "blobs/sha256/" + sum, mode: 0o644, content: content})
		return object{"mediaType": mediaType + kind, "digest": "sha256:" + sum, "size": len(content)}, "blobs/sha256/" + sum
	}
	packed, layerPath := add("layer.v1.tar+gzip", gzipped(layer))
	config, configPath := add("config.v1+json", encode(object{
		"created": r.time, "os": t.os, "architecture": t.arch,
		"rootfs": object{"type": "layers", "diff_ids": []string{fmt.Sprintf("sha256:%x", sha256.Sum256(layer))}},
		"config": object{
			"Entrypoint": []string{"/usr/bin/runnel"}, "User": fmt.Sprintf("%d:%[1]d", imageUser),
			"Env": []string{"PATH=/usr/bin", "HOME=/var/lib/runnel"}, "ExposedPorts": object{"24224/tcp": object{}, "9880/tcp": object{}},
			"Labels": object{"org.opencontainers.image.title": "runnel", "org.opencontainers.image.version": r.version},
		},
	}))
	manifest, _ := add("manifest.v1+json", encode(object{"schemaVersion": 2, "mediaType": mediaType + "manifest.v1+json", "config": config, "layers": []object{packed}}))
	name := "runnel:" + r.version
	manifest["platform"] = object{"os": t.os, "architecture": t.arch}
	manifest["annotations"] = object{"org.opencontainers.image.ref.name": name, "io.containerd.image.name": "docker.io/library/" + name}
	content, err := r.tar(append(files,
		entry{name: "oci-layout", mode: 0o644, content: encode(object{"imageLayoutVersion": "1.0.0"})},
		entry{name: "index.json", mode: 0o644, content: encode(object{"schemaVersion": 2, "mediaType": mediaType + "index.v1+json", "manifests": []object{manifest}})},
		entry{name: "manifest.json", mode: 0o644, content: encode([]object{{"Config": configPath, "RepoTags": []string{name}, "Layers": []string{layerPath}}})}, // Docker's own index
	))
	if err != nil {
		return err
	}
	return r.write(r.baseName(t)+".oci.tar", content)
}

func (r *release) imageFiles(t target) (files []entry) {
	for _, folder := range []string{"etc/", "etc/runnel/", "etc/ssl/", "etc/ssl/certs/", "usr/", "usr/bin/", "var/", "var/lib/", "var/log/"} {
		files = append(files, entry{name: folder, mode: 0o755})
	}
	return append(files,
		entry{name: "tmp/", mode: 0o1777},
		entry{name: "var/lib/runnel/", mode: 0o750, owner: imageUser},
		entry{name: "etc/passwd", mode: 0o644, content: fmt.Appendf(nil, "root:x:0:0::/root:\nrunnel:x:%d:%[1]d::/var/lib/runnel:\n", imageUser)},
		entry{name: "etc/group", mode: 0o644, content: fmt.Appendf(nil, "root:x:0:\nrunnel:x:%d:\n", imageUser)},
		entry{name: "etc/ssl/certs/ca-certificates.crt", mode: 0o644, content: authorities()},
		entry{name: "etc/runnel/fluent.conf", mode: 0o644, source: filepath.Join(r.root, "packaging/image.conf")},
		entry{name: "usr/bin/runnel", mode: 0o755, source: t.binary},
	)
}

// authorities returns Mozilla's roots, rather than whatever the building host trusts.
// Those that Mozilla trusts only in part are left out, since PEM cannot say so.
func authorities() (text []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}

func encode(v any) []byte {
	text, _ := json.Marshal(v) // maps of plain values
	return text
}
