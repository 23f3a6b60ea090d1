// The variable STANDIN lists a made-up card's quirks, and what it is asked to do goes to the file `log`.
#pragma once

#include <cstdlib>
#include <fstream>
#include <string>

inline std::string variable(const char* name) { return getenv(name) ? getenv(name) : ""; }

inline bool has(const std::string& quirk) {
    static const std::string all = " " + variable("STANDIN") + " ";
    return all.find(" " + quirk + " ") != std::string::npos;
}

inline void note(const std::string& line) {
    if (!has("unlogged")) std::ofstream("log", std::ios::app) << line << "\n";
}
