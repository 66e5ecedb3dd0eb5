// plain_program NAME: runs one scenario, and prints "done" if it gets to the end with the right results.
#include "plain_program.hpp"

int main(int count, char** words) {
    for (const std::vector<scenario>* list : {&hazards, &correct_programs, &long_launches}) {
        for (const scenario& known : *list) {
            if (count != 2 || std::string{words[1]} != known.name) continue;
            EXPECT(list != &hazards || strict::active());
            known.run();
            std::puts("done");
            return 0;
        }
    }
    return 2;
}
