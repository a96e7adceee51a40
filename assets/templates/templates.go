// Package templates holds the templates of the HTML report.
package templates

import (
	"embed"
	"io/fs"
)

//go:embed report.html report.css
var files embed.FS

// Files returns report.html and the report.css that it includes.
func Files() fs.FS { return files }
