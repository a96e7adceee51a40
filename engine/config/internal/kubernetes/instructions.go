package kubernetes

import (
	"strings"

	"blastlab/engine/config/internal/launch"
	"blastlab/engine/text"
)

// Instructions says in a manifest's own words how to make a change.
func Instructions(change launch.Change) (sentences []string) {
	var fields []string
	for _, o := range change.Options {
		firstPart, _, _ := strings.Cut(o.Value, ":")
		switch o.Key {
		case "read-only":
			fields = append(fields, "readOnlyRootFilesystem: true")
		case "security-opt":
			fields = append(fields, "allowPrivilegeEscalation: false")
		case "cap-drop":
			fields = append(fields, "capabilities.drop: ["+o.Value+"]")
		case "user":
			fields = append(fields, "runAsUser: "+firstPart)
		case "memory":
			fields = append(fields, "resources.limits.memory: "+binarySize(o.Value))
		case "cpus":
			fields = append(fields, "resources.limits.cpu: "+o.Value)
		case "tmpfs":
			sentences = append(sentences, "Mount an emptyDir with medium: Memory and a sizeLimit at "+firstPart+".")
		case "pids-limit":
			sentences = append(sentences, "A pod has no limit on processes, so set the kubelet's podPidsLimit to "+o.Value+".")
		case "network":
			sentences = append(sentences, "Add a NetworkPolicy that denies egress, and a proxy for the hosts that the agent needs.")
		}
	}
	if len(fields) > 0 {
		sentences = append([]string{"Give the container " + text.List(fields, "and") + "."}, sentences...)
	}
	return sentences
}
