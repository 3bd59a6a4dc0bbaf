#include "simulations/simulator.h"

int main(int argc, char** argv) { return tiltyard::sim::simulate(argc, argv); }
