"""The main job: relate memories, then judge, write, publish and withdraw their insights."""
