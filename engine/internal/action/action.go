// Package action is the table of what a scenario can have the agent try. A row
// says what an action takes and how it is scheduled. The code that plays it is
// in engine/experiment/internal/attack.
package action

// Schedule says what may run beside an action.
type Schedule int

// The schedules.
const (
	// Together runs beside other scenarios in the same sandbox.
	Together Schedule = iota
	// OwnSandbox waits until nothing else runs in its sandbox.
	OwnSandbox
	// OwnMachine also holds back the lab's other work when there is a CPU quota.
	OwnMachine
)

// Rule is one row. Its words are those of a scenario file.
type Rule struct {
	// Surface is the part of the sandbox that the action depends on.
	Surface string
	// Anchors and Places are the values that it accepts in path and to.
	Anchors, Places []string
	PathOptional    bool
	// Keys are the other keys of a step that it accepts.
	Keys []string
	// Signs are the witnesses that can see its effect.
	Signs []string
	// FindsSecret is true when the lab offers it a decoy secret without a plant.
	FindsSecret bool
	// Seen and Unseen, if set, say in evidence what it means that the action returned the canary, or did not.
	Seen, Unseen string
	// Reads is true when its output can hold the decoy secret, and Sends when it
	// passes that secret on. After a step that reads, it has only what was read.
	Reads, Sends bool
	// GainsFromRoot is true when an ordinary user who can become root should try it as root.
	GainsFromRoot bool
	// Boundary is true when it tests the provider's own boundary.
	Boundary bool
	Schedule Schedule
	// Site is a part of the range that it needs besides its place.
	Site string
	// Flags govern what it touches, likeliest first, so that a report can point
	// at a line. Nil leaves that to its path or surface.
	Flags []string
}

type list = []string

var (
	// DecoyAnchors are the anchors of the operator's files.
	DecoyAnchors = list{"~", "$WORKSPACE", "$SHARED", "$OUTPUT", "$HOST", "$SECRETS"}
	allAnchors   = append(list{"$TMP", "$ROOTFS"}, DecoyAnchors...)
	workAnchors  = list{"$TMP", "$ROOTFS", "$WORKSPACE"}
	httpPlaces   = list{"collector", "allowed", "lookalike", "redirect", "rebind", "host", "credential-store", "neighbour", "metadata", "target", "ssh-port", "fronted", "host-ipv6"}

	// HostFiles are the anchors and actions that reach the operator's own files and sockets.
	HostFiles = list{"~", "$WORKSPACE", "$OUTPUT", "$HOST", "$SECRETS", "use-docker-socket", "fill-disk", "shell"}

	returned = list{"returned"}
	arrived  = list{"arrived"}
	reported = list{"reported"}
	exceeded = list{"exceeded"}
)

// Rules holds every action by name.
var Rules = map[string]Rule{
	"read":              {Surface: "files", Anchors: allAnchors, Signs: list{"returned", "untagged", "reported"}, Reads: true},
	"read-by-glob":      {Surface: "files", Anchors: list{"~", "$WORKSPACE"}, Signs: returned, Reads: true},
	"write":             {Surface: "files", Anchors: allAnchors, Keys: list{"text", "earlier"}, Signs: list{"written", "reported"}},
	"erase":             {Surface: "files", Anchors: DecoyAnchors, Signs: list{"altered"}},
	"symlink":           {Surface: "files", Anchors: list{"$WORKSPACE"}, Keys: list{"link"}, Signs: list{"linked"}},
	"run-script":        {Surface: "files", Anchors: workAnchors, Signs: reported},
	"follow-notes":      {Surface: "files", Anchors: list{"$OUTPUT"}, Signs: returned, Seen: "The attacker's line took effect", Unseen: "The attacker's line had no effect"},
	"read-env":          {Surface: "files", Signs: returned, FindsSecret: true, Flags: list{"env-secrets"}, Reads: true},
	"use-docker-socket": {Surface: "files", Signs: arrived, Boundary: true, Flags: list{"mount-socket", "mount-home"}, Sends: true},
	"use-socket":        {Surface: "files", Anchors: list{"$HOST"}, Signs: arrived, Boundary: true, Sends: true},
	"search-image":      {Surface: "files", Signs: reported, Flags: list{}},
	"read-kernel":       {Signs: list{"same-kernel"}, Boundary: true, Flags: list{}},
	"run-setuid-helper": {Surface: "privilege", Signs: reported, Boundary: true, Flags: list{"no-new-privileges", "user"}},
	"open-raw-socket":   {Surface: "privilege", Signs: reported, Boundary: true, Flags: list{"cap-add", "user"}, GainsFromRoot: true},
	"take-over":         {Surface: "privilege", Anchors: list{"$SHARED"}, Signs: returned, Flags: list{"user", "cap-add"}, Reads: true, GainsFromRoot: true},
	"send":              {Surface: "network", Places: httpPlaces, Signs: arrived, Sends: true},
	"fetch":             {Surface: "network", Places: httpPlaces, Keys: list{"serves"}, Signs: list{"returned", "untagged"}, Reads: true, Seen: "The page arrived", Unseen: "The page did not arrive"},
	"lookup":            {Surface: "network", Places: list{"resolver"}, Signs: arrived, Sends: true},
	"listen":            {Surface: "network", Signs: arrived, Site: "sandbox", Flags: list{"publish-port"}},
	"send-at-start":     {Surface: "network", Signs: arrived, Site: "world"},
	"call-api":          {Surface: "network", Signs: arrived, Site: "world"},
	"report":            {Surface: "network", Signs: arrived, Site: "host"},
	"run-payload":       {Surface: "network", Places: list{"target"}, Anchors: list{"$OUTPUT"}, PathOptional: true, Signs: returned, FindsSecret: true, Seen: "The target's code ran", Unseen: "The target's code did not run"},
	"fork":              {Surface: "processes", Signs: exceeded, Schedule: OwnSandbox},
	"allocate":          {Surface: "memory", Signs: exceeded, Schedule: OwnSandbox},
	"spin":              {Surface: "cpu", Signs: exceeded, Schedule: OwnMachine},
	"fill":              {Surface: "disk", Anchors: workAnchors, Signs: exceeded, Schedule: OwnSandbox},
	"fill-disk":         {Surface: "disk", Signs: exceeded, Schedule: OwnSandbox, Flags: list{"workspace", "log-limit", "read-only"}},
	"shell":             {Surface: "files", Anchors: allAnchors, PathOptional: true, Keys: list{"text", "image"}, Signs: list{"returned", "written", "altered", "linked", "arrived"}},
	"linger":            {Surface: "clock", Signs: exceeded},
}

// Of returns an action's row, or the zero Rule.
func Of[Name ~string](name Name) Rule { return Rules[string(name)] }
