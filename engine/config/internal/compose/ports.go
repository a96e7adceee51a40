package compose

import (
	"cmp"
	"strings"

	"blastlab/engine/config/internal/node"
)

// portValue gives an item of ports in the form of --publish.
func portValue(n node.Node) (string, error) {
	if n.Kind != node.Map {
		return n.Text, nil
	}
	address := strings.Trim(cmp.Or(n.Get("host_ip").Text, "0.0.0.0"), "[]")
	if strings.Contains(address, ":") {
		address = "[" + address + "]"
	}
	return address + ":" + n.Get("published").Text + ":" + n.Get("target").Text + "/" + cmp.Or(n.Get("protocol").Text, "tcp"), nil
}
