// Package launch starts the child that package confine turns into a sandbox.
// It is a package of its own because importing os/exec would put that child's
// start behind the initialisation of many more packages.
package launch
