from acpmux_actors.harness.agent.process import main

main()
