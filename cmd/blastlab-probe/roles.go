package main

// In a virtual machine the probe is also the init, and builds its own sandbox.
import _ "blastlab/providers/reexec"
