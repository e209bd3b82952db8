description: The paper's five encoders on synthetic data
params:
  encoders: [stagenet, concare, grasp, safari, graphcare]
