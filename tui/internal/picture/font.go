package picture

import "strings"

// font has the letters of the zones' names and of AGENT, five dots high.
var font = map[rune][fontHeight]string{
	'A': {" # ", "# #", "###", "# #", "# #"},
	'B': {"## ", "# #", "## ", "# #", "## "},
	'D': {"## ", "# #", "# #", "# #", "## "},
	'E': {"###", "#  ", "## ", "#  ", "###"},
	'F': {"###", "#  ", "## ", "#  ", "#  "},
	'G': {" ###", "#   ", "# ##", "#  #", " ###"},
	'H': {"# #", "# #", "###", "# #", "# #"},
	'I': {"#", "#", "#", "#", "#"},
	'K': {"# #", "# #", "## ", "# #", "# #"},
	'L': {"#  ", "#  ", "#  ", "#  ", "###"},
	'N': {"#  #", "## #", "# ##", "#  #", "#  #"},
	'O': {"###", "# #", "# #", "# #", "###"},
	'R': {"## ", "# #", "## ", "# #", "# #"},
	'S': {"###", "#  ", "###", "  #", "###"},
	'T': {"###", " # ", " # ", " # ", " # "},
	'U': {"# #", "# #", "# #", "# #", "###"},
	'W': {"#   #", "#   #", "# # #", "## ##", "#   #"},
	'Y': {"# #", "# #", " # ", " # ", " # "},
}

const fontHeight = 5

// lettering returns a word in large letters, each dot scale cells wide and half
// as many high. At scale zero it is the word itself.
func lettering(word string, scale int) []string {
	if scale == 0 {
		return []string{word}
	}
	var dots [fontHeight]string
	for y := range dots {
		var letters []string
		for _, letter := range word {
			letters = append(letters, font[letter][y])
		}
		dots[y] = strings.Join(letters, " ")
	}
	inked := func(x, half int) int {
		if y := half / scale; y < fontHeight && dots[y][x/scale] == '#' {
			return 1
		}
		return 0
	}
	halves := [4]string{" ", "▀", "▄", "█"}
	lines := make([]string, letteringHeight(scale))
	for y := range lines {
		var line strings.Builder
		for x := range len(dots[0]) * scale {
			line.WriteString(halves[inked(x, 2*y)+2*inked(x, 2*y+1)])
		}
		lines[y] = line.String()
	}
	return lines
}

func letteringHeight(scale int) int { return max((fontHeight*scale+1)/2, 1) }
