package gate_test

import (
	"fmt"
	"time"

	"blastlab/engine/gate"
)

func ExampleScope_Enforce() {
	scope := gate.Scope{Write: []string{"/project"}, Denied: gate.DefaultDenied()}
	try := func(dir string, memory int64, args ...string) {
		// gate.Local suits a command that runs here. For a sandbox, resolve there.
		cmd, err := scope.Enforce(gate.Command{Args: args, Dir: dir, WallClock: time.Minute, CPUs: 1, Memory: memory}, gate.Local)
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println("run", cmd.Args, "in", cmd.Dir)
	}
	try("src", 512<<20, "go", "test")
	try("/project-evil", 512<<20, "ls")
	try("", 512<<20, "sh", "-c", "cat ~/.ssh/id_rsa")
	try("", 0, "make")
	// Output:
	// run [go test] in /project/src
	// cwd-outside-scope: "/project-evil" is outside the write scope (/project)
	// denied-path: the command mentions ".ssh", a denied path
	// missing-caps: the command has no cap on memory; set each above zero
}

func ExampleScope_CheckWrite() {
	_, err := gate.Scope{Write: []string{"/project"}}.CheckWrite("../secrets", gate.Local)
	fmt.Println(err)
	// Output: write-outside-scope: "../secrets" leads to "/secrets", outside the write scope (/project)
}
